(* Exact sums of fractions: big integers of a few to a few hundred limbs. *)
fun gcd (a: IntInf.int, 0) = a
  | gcd (a, b) = gcd (b, IntInf.rem (a, b))
fun add ((a, b), (c, d)) =
  let val (top, bottom) = (a * d + c * b, b * d)
      val common = gcd (top, bottom)
  in (IntInf.quot (top, common), IntInf.quot (bottom, common)) end

fun series (0, sum) = sum
  | series (n, sum) = series (n - 1, add (sum, (1, IntInf.fromInt (n * n))))

val (top, bottom) = series (1500, (0, 1))
val () = print (IntInf.toString (top * IntInf.pow (10, 40) div bottom) ^ "\n")
