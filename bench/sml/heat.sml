(* Heat spreading over a plate: floating-point loops over arrays, with bounds checks. *)
val side = 300
fun at (plate, row, column) = Array.sub (plate, row * side + column) : real
fun for (from, to) body = if from < to then (body from; for (from + 1, to) body) else ()

fun step (old, new) =
  for (1, side - 1) (fn row =>
    for (1, side - 1) (fn column =>
      Array.update (new, row * side + column,
        0.25 * (at (old, row - 1, column) + at (old, row + 1, column)
                + at (old, row, column - 1) + at (old, row, column + 1)))))

fun plate () = Array.tabulate (side * side, fn i => if i < side then 100.0 else 0.0)
val (a, b) = (plate (), plate ())
val () = for (0, 1000) (fn _ => (step (a, b); step (b, a)))
val () = print (Real.fmt (StringCvt.FIX (SOME 6)) (Array.foldl op+ 0.0 a) ^ "\n")
