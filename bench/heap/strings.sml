(* Keeps so many megabytes of strings of mixed lengths, and replaces them at random, which leaves holes. *)
val seed = ref 0w1
fun random limit =
  (seed := !seed * 0w1664525 + 0w1013904223; Word.toInt (Word.>> (!seed, 0w8)) mod limit)
fun text () = CharVector.tabulate (random 460, fn i => chr (i mod 128))

val megabytes = valOf (Int.fromString (hd (CommandLine.arguments ())))
val count = 4096 * megabytes (* With its slot, each takes about 256 bytes. *)
val table = Array.tabulate (count, fn _ => text ())
fun replace 0 = ()
  | replace n = (Array.update (table, random count, text ()); replace (n - 1))
val () = replace (3 * count)
val () = print (Int.toString (Array.foldl (fn (s, sum) => CharVector.foldl (fn (c, n) => n + ord c) sum s mod 1000003) 0 table) ^ "\n")
