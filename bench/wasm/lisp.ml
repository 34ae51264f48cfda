(* An interpreter: reads a small Lisp into a syntax tree, and evaluates it with closures. *)

module Env = Map.Make (String)

type form = Atom of string | Group of form list

type expr =
  | Constant of value
  | Variable of string
  | If of expr * expr * expr
  | Lambda of string list * expr
  | Let of string * expr * expr
  | Apply of expr * expr list
  | Catch of expr * expr

and value =
  | Nil
  | Int of int
  | Pair of value * value
  | Closure of string list * expr * value Env.t
  | Primitive of (value list -> value)

exception Thrown of value

let tokens source =
  let spaced = function '(' -> " ( " | ')' -> " ) " | '\n' -> " " | char -> String.make 1 char in
  String.to_seq source |> Seq.map spaced |> List.of_seq |> String.concat ""
  |> String.split_on_char ' ' |> List.filter (( <> ) "")

let rec read forms = function
  | [] -> (List.rev forms, [])
  | ")" :: rest -> (List.rev forms, rest)
  | "(" :: rest ->
    let inner, rest = read [] rest in
    read (Group inner :: forms) rest
  | word :: rest -> read (Atom word :: forms) rest

let name_of = function Atom name -> name | Group _ -> failwith "expected a name"

let rec analyse = function
  | Group [] -> Constant Nil
  | Atom word ->
    (match int_of_string_opt word with Some n -> Constant (Int n) | None -> Variable word)
  | Group [ Atom "if"; test; yes; no ] -> If (analyse test, analyse yes, analyse no)
  | Group [ Atom "fn"; Group names; body ] -> Lambda (List.map name_of names, analyse body)
  | Group [ Atom "let"; Atom name; bound; body ] -> Let (name, analyse bound, analyse body)
  | Group [ Atom "catch"; body; handler ] -> Catch (analyse body, analyse handler)
  | Group (callee :: arguments) -> Apply (analyse callee, List.map analyse arguments)

let globals : (string, value) Hashtbl.t = Hashtbl.create 64

let rec eval env = function
  | Constant value -> value
  | Variable name ->
    (match Env.find_opt name env with Some value -> value | None -> Hashtbl.find globals name)
  | If (test, yes, no) -> (match eval env test with Nil -> eval env no | _ -> eval env yes)
  | Lambda (names, body) -> Closure (names, body, env)
  | Let (name, bound, body) -> eval (Env.add name (eval env bound) env) body
  | Apply (callee, arguments) ->
    let callee = eval env callee in
    apply callee (List.map (eval env) arguments)
  | Catch (body, handler) ->
    (try eval env body with Thrown value -> apply (eval env handler) [ value ])

and apply callee arguments =
  match callee with
  | Primitive run -> run arguments
  | Closure (names, body, env) ->
    eval (List.fold_left2 (fun env name value -> Env.add name value env) env names arguments) body
  | Nil | Int _ | Pair _ -> failwith "not a function"

let define_primitives () =
  let define name run = Hashtbl.replace globals name (Primitive run) in
  let numeric name f = define name (function [ Int a; Int b ] -> f a b | _ -> failwith name) in
  let arithmetic (name, f) = numeric name (fun a b -> Int (f a b)) in
  let relation (name, f) = numeric name (fun a b -> if f a b then Int 1 else Nil) in
  List.iter arithmetic [ ("+", ( + )); ("-", ( - )); ("*", ( * )); ("%", ( mod )) ];
  List.iter relation [ ("<", fun a b -> a < b); ("=", Int.equal) ];
  define "cons" (function [ head; tail ] -> Pair (head, tail) | _ -> failwith "cons");
  define "head" (function [ Pair (head, _) ] -> head | _ -> failwith "head");
  define "tail" (function [ Pair (_, tail) ] -> tail | _ -> failwith "tail");
  define "throw" (fun values -> raise (Thrown (List.hd values)))

let run = function
  | Group [ Atom "def"; Group (Atom name :: names); body ] ->
    Hashtbl.replace globals name (Closure (List.map name_of names, analyse body, Env.empty))
  | Group [ Atom "show"; Atom label; form ] ->
    (match eval Env.empty (analyse form) with
     | Int n -> Printf.printf "%s %d\n" label n
     | _ -> failwith "expected a number")
  | _ -> failwith "expected def or show"

let source = {|
(def (range from to) (if (< from to) (cons from (range (+ from 1) to)) ()))
(def (fold f sum items) (if items (fold f (f sum (head items)) (tail items)) sum))
(def (map f items) (if items (cons (f (head items)) (map f (tail items))) ()))
(def (digest items) (fold (fn (sum x) (% (+ (* sum 31) x) 1000003)) 0 items))
(def (insert x items)
  (if (if items (< (head items) x) ()) (cons (head items) (insert x (tail items))) (cons x items)))
(def (sort items) (fold (fn (sorted x) (insert x sorted)) () items))
(def (scramble key) (map (fn (x) (% (* (* x x) key) 1009)) (range 0 120)))
(def (safe column gap placed)
  (if placed
    (let apart (- column (head placed))
      (if (= 0 (* apart (- (* apart apart) (* gap gap)))) () (safe column (+ gap 1) (tail placed))))
    1))
(def (place size left placed)
  (if (= left 0) (throw placed)
    (map (fn (column) (if (safe column 1 placed) (place size (- left 1) (cons column placed)) ()))
      (range 0 size))))
(def (queens size) (catch (place size size ()) digest))
(def (compose f g) (fn (x) (f (g x))))
(def (doubled times f) (if (= times 0) f (doubled (- times 1) (compose f f))))
(show sorts (digest (map (fn (key) (digest (sort (scramble key)))) (range 1 160))))
(show queens (digest (map queens (range 4 16))))
(show composed ((doubled 19 (fn (x) (% (+ (* x 75) 74) 65521))) 1))
|}

let () =
  define_primitives ();
  List.iter run (fst (read [] (tokens source)))
