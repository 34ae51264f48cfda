(* Persistent AVL trees: short-lived paths over a long-lived structure. *)
datatype tree = Leaf | Node of int * tree * int * tree

fun height Leaf = 0
  | height (Node (h, _, _, _)) = h
fun node (l, k, r) = Node (1 + Int.max (height l, height r), l, k, r)
fun rotateRight (Node (_, a, j, b), k, r) = node (a, j, node (b, k, r))
  | rotateRight triple = node triple
fun rotateLeft (l, k, Node (_, a, j, b)) = node (node (l, k, a), j, b)
  | rotateLeft triple = node triple
fun lean Leaf = 0
  | lean (Node (_, l, _, r)) = height l - height r
fun turn rotate (Node (_, l, k, r)) = rotate (l, k, r)
  | turn _ Leaf = Leaf

fun balance (l, k, r) =
  case height l - height r of
    2 => rotateRight (if lean l < 0 then turn rotateLeft l else l, k, r)
  | ~2 => rotateLeft (l, k, if lean r > 0 then turn rotateRight r else r)
  | _ => node (l, k, r)

fun insert (Leaf, x) = node (Leaf, x, Leaf)
  | insert (t as Node (_, l, k, r), x) =
      if x < k then balance (insert (l, x), k, r)
      else if x > k then balance (l, k, insert (r, x))
      else t

fun size Leaf = 0
  | size (Node (_, l, _, r)) = size l + 1 + size r

fun grow (0, _, t) = t
  | grow (n, seed, t) = grow (n - 1, (seed * 1103 + 12345) mod 1000003, insert (t, seed mod 50000))

val total = List.foldl op+ 0 (List.tabulate (30, fn seed => size (grow (60000, seed, Leaf))))
val () = print (Int.toString total ^ "\n")
