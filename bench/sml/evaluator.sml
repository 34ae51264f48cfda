(* A closure-generating evaluator, with exceptions for early exits. *)
datatype term =
    Number of int | Variable of int | Lambda of term | Apply of term * term | Fix of term
  | Add of term * term | IfBelow of term * term * term * term | Throw of term | Catch of term
datatype value = Int of int | Function of value -> value
exception Thrown of value

fun int (Int n) = n
  | int _ = raise Fail "not a number"
fun apply (Function f, v) = f v
  | apply _ = raise Fail "not a function"

fun compile (Number n) = let val v = Int n in fn _ => v end
  | compile (Variable i) = (fn scope => List.nth (scope, i))
  | compile (Lambda body) =
      let val body = compile body in fn scope => Function (fn v => body (v :: scope)) end
  | compile (Fix body) =
      let val body = compile body
      in fn scope => let fun self v = body (v :: Function self :: scope) in Function self end end
  | compile (Apply (f, x)) =
      let val (f, x) = (compile f, compile x) in fn scope => apply (f scope, x scope) end
  | compile (Add (a, b)) =
      let val (a, b) = (compile a, compile b) in fn s => Int (int (a s) + int (b s)) end
  | compile (IfBelow (a, b, yes, no)) =
      let val (a, b, yes, no) = (compile a, compile b, compile yes, compile no)
      in fn s => if int (a s) < int (b s) then yes s else no s end
  | compile (Throw x) = let val x = compile x in fn scope => raise Thrown (x scope) end
  | compile (Catch x) = let val x = compile x in fn scope => x scope handle Thrown v => v end

fun less k = Catch (Apply (Variable 1, Add (Variable 0, Number (~k))))
val stairs =
  Fix (IfBelow (Variable 0, Number 3, Throw (Number 1), Add (less 1, Add (less 2, less 3))))
val () = print (Int.toString (int (compile (Apply (stairs, Number 28)) [])) ^ "\n")
