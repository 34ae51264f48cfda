fun fib n = if n < 2 then n else fib (n - 1) + fib (n - 2)
fun upto (0, list) = list | upto (n, list) = upto (n - 1, n :: list)
val big = IntInf.pow (IntInf.fromInt (fib 10), 500)
val _ = print (Int.toString (foldl Int.max 0 (upto (100000, [])) + size (IntInf.toString big)) ^ "\n")
