(* Exceptions and mutable terms: grows a library of random programs, keeping those with a type. *)

module Env = Map.Make (String)

type term =
  | Name of string
  | Fun of string * term
  | Call of term * term
  | Let of string * term * term

type ty = Variable of variable ref | Applied of string * ty list
and variable = Unknown of { id : int; level : int } | Known of ty

exception Clash of string * string
exception Circular

let seed = ref 29

(* Every value stays below 2^30, so that 31-bit and 63-bit integers agree. *)
let below bound =
  seed := (!seed * 20077 + 12345) land 0x3fffffff;
  (!seed lsr 9) mod bound

let mix sum x = (sum * 31 + x) land 0x3fffffff
let generic = 1_000_000
let last_id = ref 0
let fresh level = incr last_id; Variable (ref (Unknown { id = !last_id; level }))
let ( @-> ) a b = Applied ("fun", [ a; b ])
let rec resolve = function Variable { contents = Known ty } -> resolve ty | ty -> ty

let rec iter_unknowns f = function
  | Variable { contents = Known ty } -> iter_unknowns f ty
  | Variable ({ contents = Unknown { id; level } } as cell) -> f cell id level
  | Applied (_, arguments) -> List.iter (iter_unknowns f) arguments

let rec unify a b =
  match (resolve a, resolve b) with
  | Variable a, Variable b when a == b -> ()
  | Variable ({ contents = Unknown { level = outer; _ } } as target), ty
  | ty, Variable ({ contents = Unknown { level = outer; _ } } as target) ->
    ty |> iter_unknowns (fun cell id level ->
        if cell == target then raise Circular;
        if level > outer then cell := Unknown { id; level = outer });
    target := Known ty
  | Applied (f, xs), Applied (g, ys) ->
    if f = g then List.iter2 unify xs ys else raise (Clash (f, g))
  | _ -> assert false

let generalize outer ty =
  let mark cell id level = if level > outer then cell := Unknown { id; level = generic } in
  iter_unknowns mark ty;
  ty

let memoize make =
  let seen = ref [] in
  fun id ->
    try List.assoc id !seen
    with Not_found ->
      let made = make (List.length !seen) in
      seen := (id, made) :: !seen;
      made

let instantiate level ty =
  let replacement = memoize (fun _ -> fresh level) in
  let rec copy ty =
    match resolve ty with
    | Variable { contents = Unknown { id; level } } when level = generic -> replacement id
    | Applied (name, arguments) -> Applied (name, List.map copy arguments)
    | ty -> ty in
  copy ty

let rec infer env level = function
  | Name name -> instantiate level (Env.find name env)
  | Fun (name, body) ->
    let parameter = fresh level in
    parameter @-> infer (Env.add name parameter env) level body
  | Call (callee, argument) ->
    let callee = infer env level callee in
    let result = fresh level in
    unify callee (infer env level argument @-> result);
    result
  | Let (name, bound, body) ->
    infer (Env.add name (generalize level (infer env (level + 1) bound)) env) level body

let show ty =
  let letter = memoize (fun index -> "'" ^ string_of_int index) in
  let rec text ty =
    match resolve ty with
    | Variable { contents = Unknown { id; _ } } -> letter id
    | Applied (name, []) -> name
    | Applied (name, arguments) -> name ^ "(" ^ String.concat ", " (List.map text arguments) ^ ")"
    | Variable _ -> assert false in
  text ty

let prelude =
  let a = fresh generic and b = fresh generic and int = Applied ("int", []) in
  let list a = Applied ("list", [ a ]) and pair a b = Applied ("pair", [ a; b ]) in
  [ ("zero", int); ("add", int @-> int @-> int); ("nil", list a); ("fix", (a @-> a) @-> a);
    ("cons", a @-> list a @-> list a); ("map", (a @-> b) @-> list a @-> list b);
    ("pair", a @-> b @-> pair a b); ("first", pair a b @-> a); ("choose", a @-> a @-> a) ]

let rec invent library locals size =
  let binder () = "x" ^ string_of_int (List.length locals) in
  if size <= 1 then
    if locals <> [] && below 2 = 0 then Name (List.nth locals (below (List.length locals)))
    else Name (Dynarray.get library (below (Dynarray.length library)))
  else if below 3 = 0 then
    let name = binder () in
    Fun (name, invent library (name :: locals) (size - 1))
  else
    let split = 1 + below (size - 1) in
    let first = invent library locals split in
    if below 3 > 0 then Call (first, invent library locals (size - split))
    else
      let name = binder () in
      Let (name, first, invent library (name :: locals) (size - split))

let () =
  let env = ref (Env.of_list prelude) and library = Dynarray.of_list (List.map fst prelude) in
  let types = Hashtbl.create 16 and clashes = ref 0 and cycles = ref 0 and sum = ref 0 in
  let keep name ty =
    let text = show ty in
    sum := mix !sum (String.length text);
    if String.length text < 60 && not (Hashtbl.mem types text) then begin
      Hashtbl.add types text name;
      Dynarray.add_last library name;
      env := Env.add name ty !env
    end in
  for attempt = 1 to 60000 do
    match infer !env 1 (invent library [] (4 + below 20)) with
    | ty -> keep (Printf.sprintf "f%d" attempt) (generalize 0 ty)
    | exception Clash (f, g) -> incr clashes; sum := mix !sum (String.length f + String.length g)
    | exception Circular -> incr cycles
  done;
  Printf.printf "types %d, clashes %d, cycles %d\n" (Hashtbl.length types) !clashes !cycles;
  Printf.printf "checksum %d\n" !sum
