(* Counts words in a hash table and sorts them: strings, mutation of old objects, and lists. *)
fun spell n = if n < 26 then str (chr (97 + n)) else spell (n div 26) ^ spell (n mod 26)
val text = String.concatWith " " (List.tabulate (40000, fn i => spell (i * i mod 9973)))

fun hash word =
  CharVector.foldl (fn (c, h) => Word.xorb (h, Word.fromInt (ord c)) * 0w16777619) 0w1 word

fun tally words =
  let
    val buckets = Array.array (1024, [])
    fun add word =
      let val index = Word.toInt (hash word mod 0w1024)
          val bucket = Array.sub (buckets, index)
      in case List.find (fn (w, _) => w = word) bucket of
           SOME (_, count) => count := !count + 1
         | NONE => Array.update (buckets, index, (word, ref 1) :: bucket)
      end
  in app add words; Array.foldl op@ [] buckets end

fun merge ([], ys) = ys
  | merge (xs, []) = xs
  | merge (xs as (x as (a: string, _)) :: xt, ys as (y as (b, _)) :: yt) =
      if a <= b then x :: merge (xt, ys) else y :: merge (xs, yt)
fun sort [] = []
  | sort [x] = [x]
  | sort xs =
      let val half = length xs div 2
      in merge (sort (List.take (xs, half)), sort (List.drop (xs, half))) end

fun round (_, sum) =
  foldl (fn ((word, count), h) => h * 0w31 + hash word + Word.fromInt (!count)) sum
    (sort (tally (String.tokens Char.isSpace text)))
val () = print (Word.toString (foldl round 0w0 (List.tabulate (150, fn i => i))) ^ "\n")
