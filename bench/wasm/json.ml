(* Parsing and printing: writes JSON in two layouts, reads it back, and rejects damaged copies. *)

type json =
  | Null
  | Bool of bool
  | Number of int
  | Text of string
  | Items of json list
  | Fields of (string * json) list

exception Malformed of int * string

let seed = ref 41

(* Every value stays below 2^30, so that 31-bit and 63-bit integers agree. *)
let below bound =
  seed := (!seed * 20077 + 12345) land 0x3fffffff;
  (!seed lsr 9) mod bound

let mix sum x = (sum * 31 + x) land 0x3fffffff
let keys = [| "id"; "name"; "tags"; "owner"; "created_at"; "children"; "price"; "comment" |]

let rec invent depth =
  let field _ = let key = keys.(below 8) in (key, invent (depth - 1)) in
  match if depth = 0 then below 6 else 4 + below 8 with
  | 0 -> Null
  | 1 -> Bool (below 2 = 0)
  | 2 | 3 | 4 -> Number (below 200000 - 50000)
  | 5 -> Text (String.init (below 24) (fun _ -> "etaoin shrdlu cmfwyp\n\"\\".[below 23]))
  | 6 | 7 | 8 -> Items (List.init (below 7) (fun _ -> invent (depth - 1)))
  | _ -> Fields (List.init (1 + below 6) field)

let quoted text = "\"" ^ String.escaped text ^ "\""

let rec write out =
  let each write_one = List.iteri (fun i x -> if i > 0 then Buffer.add_char out ','; write_one x) in
  function
  | Null -> Buffer.add_string out "null"
  | Bool truth -> Buffer.add_string out (string_of_bool truth)
  | Number n -> Buffer.add_string out (string_of_int n)
  | Text text -> Buffer.add_string out (quoted text)
  | Items items -> Buffer.add_char out '['; each (write out) items; Buffer.add_char out ']'
  | Fields fields ->
    Buffer.add_char out '{';
    each (fun (key, value) -> Printf.bprintf out "%s:%a" (quoted key) write value) fields;
    Buffer.add_char out '}'

let compact json =
  let out = Buffer.create 16 in
  write out json;
  Buffer.contents out

let rec pretty out json =
  let list each = Format.pp_print_list ~pp_sep:(fun out () -> Format.fprintf out ",@ ") each in
  let field out (key, value) = Format.fprintf out "%s: %a" (quoted key) pretty value in
  match json with
  | Items items -> Format.fprintf out "@[<hov 1>[%a]@]" (list pretty) items
  | Fields fields -> Format.fprintf out "@[<hv 2>{ %a }@]" (list field) fields
  | scalar -> Format.pp_print_string out (compact scalar)

let parse source =
  let at = ref 0 in
  let fail why = raise (Malformed (!at, why)) in
  let peek () = if !at < String.length source then source.[!at] else fail "ends early" in
  let take () = let char = peek () in incr at; char in
  let rec visible () = match peek () with ' ' | '\n' -> incr at; visible () | char -> char in
  let accept char = visible () = char && (incr at; true) in
  let expect char = if not (accept char) then fail (Printf.sprintf "expected %c" char) in
  let keyword word value = String.iter expect word; value in
  let rec text out =
    match take () with
    | '"' -> Buffer.contents out
    | '\\' -> Buffer.add_char out (match take () with 'n' -> '\n' | char -> char); text out
    | char -> Buffer.add_char out char; text out in
  let string () = expect '"'; text (Buffer.create 16) in
  let rec digits n =
    match peek () with
    | '0' .. '9' when n >= 10_000_000 -> fail "too large"
    | '0' .. '9' as digit -> incr at; digits ((10 * n) + Char.code digit - Char.code '0')
    | _ -> n in
  let sequence close element =
    let rec more found =
      let found = element () :: found in
      if accept ',' then more found else (expect close; List.rev found) in
    if accept close then [] else more [] in
  let rec value () =
    match visible () with
    | 'n' -> keyword "null" Null
    | 't' -> keyword "true" (Bool true)
    | 'f' -> keyword "false" (Bool false)
    | '"' -> Text (string ())
    | '-' -> incr at; Number (-digits 0)
    | '0' .. '9' -> Number (digits 0)
    | '[' -> incr at; Items (sequence ']' value)
    | '{' -> incr at; Fields (sequence '}' field)
    | _ -> fail "expected a value"
  and field () =
    let key = string () in
    expect ':';
    (key, value ()) in
  value ()

let damage text =
  let spot = below (String.length text) in
  String.mapi (fun i char -> if i = spot then "]}\",:x".[below 6] else char) text

let () =
  let bytes = ref 0 and rejected = ref 0 and sum = ref 0 in
  for _ = 1 to 1500 do
    let document = Items [ invent 5 ] in
    let tight = compact document and loose = Format.asprintf "%a" pretty document in
    assert (parse tight = document && parse loose = document);
    bytes := !bytes + String.length tight + String.length loose;
    for _ = 1 to 3 do
      match parse (damage tight) with
      | changed -> sum := mix !sum (Bool.to_int (changed = document))
      | exception Malformed (at, why) -> incr rejected; sum := mix !sum (at + String.length why)
    done
  done;
  Printf.printf "printed %d bytes\nrejected %d\nchecksum %d\n" !bytes !rejected !sum
