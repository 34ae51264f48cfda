(* `runs` calls itself both in tail position and to build a list: 21 calls in all. *)
fun runs (0, sum) = [sum]
  | runs (n, sum) = if n mod 2 = 0 then runs (n - 1, sum + 1) else sum :: runs (n - 1, 0)
val start = 20 + length (CommandLine.arguments ())
val _ = print (Int.toString (length (runs (start, 0))) ^ "\n")
