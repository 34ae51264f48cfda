(* Sets and maps: turns regular expressions into automata, makes them minimal, and runs them. *)

module Ints = Set.Make (Int)
module By_int = Map.Make (Int)
module By_set = Map.Make (Ints)

module By_signature = Map.Make (struct
  type t = int list
  let compare = List.compare Int.compare
end)

let seed = ref 23

(* Every value stays below 2^30, so that 31-bit and 63-bit integers agree. *)
let below bound =
  seed := (!seed * 20077 + 12345) land 0x3fffffff;
  (!seed lsr 9) mod bound

let mix sum x = (sum * 31 + x) land 0x3fffffff
let alphabet = [ 'a'; 'b'; 'c'; 'd' ]

type regex = Among of char list | Then of regex * regex | Or of regex * regex | Star of regex

let rec invent size =
  if size <= 1 then
    let chosen = List.nth alphabet (below 4) in
    Among (List.filter (fun char -> char = chosen || below 4 = 0) alphabet)
  else if below 9 = 0 then Star (invent (size - 1))
  else
    let split = 1 + below (size - 1) in
    let left = invent split in
    let right = invent (size - split) in
    if below 6 = 0 then Or (left, right) else Then (left, right)

(* A nondeterministic automaton starts in state 0 and accepts in state 1. *)
type edge = Free of int | On of char list * int

let edges_from state nfa = Option.value (By_int.find_opt state nfa) ~default:[]

let nondeterministic regex =
  let last = ref 1 in
  let fresh () = incr last; !last in
  let rec link from into regex nfa =
    match regex with
    | Among chars -> By_int.add_to_list from (On (chars, into)) nfa
    | Or (a, b) -> nfa |> link from into a |> link from into b
    | Then (a, b) ->
      let middle = fresh () in
      nfa |> link from middle a |> link middle into b
    | Star a ->
      let loop = fresh () in
      link loop loop a nfa
      |> By_int.add_to_list from (Free loop)
      |> By_int.add_to_list loop (Free into) in
  link 0 1 regex By_int.empty

let rec reach nfa state seen =
  if Ints.mem state seen then seen
  else
    let follow seen = function Free next -> reach nfa next seen | On _ -> seen in
    List.fold_left follow (Ints.add state seen) (edges_from state nfa)

let advance nfa states char =
  let follow seen = function
    | On (chars, next) when List.mem char chars -> reach nfa next seen
    | _ -> seen in
  Ints.fold (fun state seen -> List.fold_left follow seen (edges_from state nfa)) states Ints.empty

type state = { accepts : bool; next : int list }

let deterministic nfa =
  let numbers = ref By_set.empty and count = ref 0 and pending = Queue.create () in
  let number states =
    match By_set.find_opt states !numbers with
    | Some known -> known
    | None ->
      numbers := By_set.add states !count !numbers;
      Queue.add states pending;
      incr count;
      !count - 1 in
  let rec explore found =
    match Queue.take_opt pending with
    | None -> Array.of_list (List.rev found)
    | Some states ->
      let next = List.map (fun char -> number (advance nfa states char)) alphabet in
      explore ({ accepts = Ints.mem 1 states; next } :: found) in
  ignore (number (reach nfa 0 Ints.empty));
  explore []

(* Splits classes of states until the members of each lead to the same classes. *)
let minimal_size dfa =
  let rec refine classes count =
    let classify (known, total) (own, state) =
      let signature = own :: List.map (Array.get classes) state.next in
      match By_signature.find_opt signature known with
      | Some number -> ((known, total), number)
      | None -> ((By_signature.add signature total known, total + 1), total) in
    let (_, total), finer =
      Array.fold_left_map classify (By_signature.empty, 0) (Array.combine classes dfa) in
    if total = count then count else refine finer total in
  refine (Array.map (fun state -> Bool.to_int state.accepts) dfa) 0

let count_matches dfa text =
  let step (at, matches) char =
    let at = List.nth dfa.(at).next (Char.code char - Char.code 'a') in
    (at, if dfa.(at).accepts then matches + 1 else matches) in
  snd (String.fold_left step (0, 0) text)

let () =
  let text = String.init 2000 (fun _ -> List.nth alphabet (below 4)) in
  let states = ref 0 and minimal = ref 0 and sum = ref 0 in
  for _ = 1 to 1000 do
    let dfa = deterministic (nondeterministic (Then (Star (Among alphabet), invent 26))) in
    states := !states + Array.length dfa;
    minimal := !minimal + minimal_size dfa;
    sum := mix !sum (count_matches dfa text)
  done;
  Printf.printf "states %d, at least %d\nchecksum %d\n" !states !minimal !sum
