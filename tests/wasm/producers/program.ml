(* A tour of OCaml: formatting, exceptions, collections, closures, objects and 64-bit integers. *)

module Words = Map.Make (String)

type shape = Circle of float | Rectangle of { width : float; height : float }

exception Too_large of int

let area = function Circle r -> Float.pi *. r *. r | Rectangle r -> r.width *. r.height
let join show items = String.concat " " (List.map show items)

let formatting () =
  Printf.printf "%d %5d %-5d| %x %o %S %c\n" (-42) 42 42 48879 8 "a\tb" 'z';
  Printf.printf "%.3f %e %g %h %F\n" (sqrt 2.) 12345.678 1e-7 0.75 (1. /. 0.);
  print_endline (join (Printf.sprintf "%.4f") [ exp 1.; sin 1.; float_of_string "2.5e2" ]);
  let shapes = [ Circle 1.5; Rectangle { width = 2.; height = 3.25 } ] in
  print_endline (join (fun shape -> Printf.sprintf "%.2f" (area shape)) shapes)

let exceptions () =
  let attempt action =
    match Fun.protect ~finally:(fun () -> print_string "tried: ") action with
    | n -> Printf.printf "%d\n" n
    | exception Too_large n -> Printf.printf "%d is too large\n" n
    | exception other -> print_endline (Printexc.to_string other) in
  let zero = Sys.opaque_identity 0 in
  List.iter attempt
    [ (fun () -> 7); (fun () -> raise (Too_large 99)); (fun () -> 1 / zero);
      (fun () -> [| 1; 2 |].(zero + 2)); (fun () -> int_of_string "x");
      (fun () -> List.assoc 3 [ (1, 2) ]) ]

let collections () =
  let words = String.split_on_char ' ' "one fish two fish red fish blue fish" in
  let count map word = Words.update word (fun n -> Some (1 + Option.value n ~default:0)) map in
  let counts = Words.bindings (List.fold_left count Words.empty words) in
  print_endline (join (fun (word, n) -> Printf.sprintf "%s=%d" word n) counts);
  let squares = Hashtbl.create 4 in
  for i = 1 to 2000 do Hashtbl.replace squares (i * i mod 101, "key") i done;
  Printf.printf "%d residues, %d\n" (Hashtbl.length squares) (Hashtbl.find squares (4, "key"));
  let pairs = List.sort compare [ (2, "b"); (1, "z"); (2, "a") ] in
  print_endline (join (fun (n, text) -> string_of_int n ^ text) pairs)

class counter step = object
  val mutable total = 0
  method bump = total <- total + step; total
end

let closures () =
  let rec even n = n = 0 || odd (n - 1) and odd n = n <> 0 && even (n - 1) in
  let adders = List.init 4 ( + ) and counter = new counter 5 in
  let fibonacci = Seq.unfold (fun (a, b) -> Some (a, (b, a + b))) (0, 1) in
  let delayed = lazy (counter#bump + counter#bump) in
  print_endline (join (fun add -> string_of_int (add (Lazy.force delayed))) adders);
  print_endline (join string_of_int (List.of_seq (Seq.take 10 fibonacci)));
  Printf.printf "a million tail calls: %b\n" (even 1_000_000)

let wide_integers () =
  let step sum char = Int64.(mul (logxor sum (of_int (Char.code char))) 1099511628211L) in
  let hash = String.fold_left step 0xcbf29ce484222325L "WebAssembly" in
  Printf.printf "%Lx %Ld %Lu\n" hash (Int64.div hash 1000003L) (Int64.unsigned_rem hash 1000003L);
  Printf.printf "%ld %Lx\n" (Int32.add Int32.max_int 1l) (Int64.bits_of_float (-1.5))

let () =
  List.iter (fun step -> step ()) [ formatting; exceptions; collections; closures; wide_integers ]
