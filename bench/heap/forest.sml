(* Keeps so many megabytes of small trees, and replaces each three times, oldest first. *)
datatype tree = Leaf | Node of tree * int * tree
fun grow (0, _) = Leaf
  | grow (depth, n) = Node (grow (depth - 1, n), n, grow (depth - 1, n + 1))
fun size Leaf = 0
  | size (Node (left, n, right)) = size left + Int.min (n + 1, 1) + size right

val megabytes = valOf (Int.fromString (hd (CommandLine.arguments ())))
val trees = 32 * megabytes (* Each has 1,023 nodes of 32 bytes. *)
val forest = Array.array (trees, Leaf)
fun plant n = if n = 4 * trees then () else (Array.update (forest, n mod trees, grow (10, n)); plant (n + 1))
val () = plant 0
val () = print (Int.toString (Array.foldl (fn (tree, sum) => sum + size tree) 0 forest) ^ "\n")
