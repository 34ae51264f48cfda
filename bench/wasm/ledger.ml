(* A large long-lived heap: a bank's accounts in a persistent balanced tree, with old snapshots. *)

let seed = ref 71

(* Every value stays below 2^30, so that 31-bit and 63-bit integers agree. *)
let below bound =
  seed := (!seed * 20077 + 12345) land 0x3fffffff;
  (!seed lsr 9) mod bound

let mix sum x = (sum * 31 + x) land 0x3fffffff

(* An AA tree: only a right child may have its parent's rank, and never twice in a row. *)
module Tree (Key : Map.OrderedType) = struct
  type 'a t = Leaf | Node of { left : 'a t; key : Key.t; value : 'a; right : 'a t; rank : int }

  let skew = function
    | Node ({ left = Node child; _ } as top) when child.rank = top.rank ->
      Node { child with right = Node { top with left = child.right } }
    | tree -> tree

  let split = function
    | Node ({ right = Node ({ right = Node far; _ } as child); _ } as top)
      when far.rank = top.rank ->
      Node { child with left = Node { top with right = child.left }; rank = child.rank + 1 }
    | tree -> tree

  let rec add key value = function
    | Leaf -> Node { left = Leaf; key; value; right = Leaf; rank = 1 }
    | Node node ->
      let order = Key.compare key node.key in
      if order = 0 then Node { node with value }
      else if order < 0 then split (skew (Node { node with left = add key value node.left }))
      else split (skew (Node { node with right = add key value node.right }))

  let rec find key = function
    | Leaf -> raise Not_found
    | Node node ->
      let order = Key.compare key node.key in
      if order = 0 then node.value else find key (if order < 0 then node.left else node.right)

  let rec fold_range low high f tree acc =
    match tree with
    | Leaf -> acc
    | Node { key; right; _ } when Key.compare key low < 0 -> fold_range low high f right acc
    | Node { key; left; _ } when Key.compare key high > 0 -> fold_range low high f left acc
    | Node { left; value; right; _ } ->
      acc |> fold_range low high f left |> f value |> fold_range low high f right
end

module Accounts = Tree (Int)

type entry = Opened of int | Paid of { payee : int; amount : int } | Received of int
type account = { holder : string; balance : int; history : entry list }

exception Overdrawn of int

let population = 100_000

let open_accounts () =
  let open_one bank i =
    let number = i * 7919 mod population and balance = 100 + below 900 in
    let holder = "holder-" ^ string_of_int number in
    Accounts.add number { holder; balance; history = [ Opened balance ] } bank in
  Seq.fold_left open_one Accounts.Leaf (Seq.init population Fun.id)

let post number change entry bank =
  let account = Accounts.find number bank in
  let balance = account.balance + change in
  if balance < 0 then raise (Overdrawn number);
  Accounts.add number { account with balance; history = entry :: account.history } bank

(* A batch happens whole or not at all: on failure the caller still holds the old tree. *)
let rec settle_batch transfers bank =
  if transfers = 0 then bank
  else
    let payer = below population in
    let payee = below population in
    let amount = 1 + below 200 in
    bank
    |> post payer (-amount) (Paid { payee; amount })
    |> post payee amount (Received amount)
    |> settle_batch (transfers - 1)

let audit bank low high sum =
  let worth = function Opened n | Received n -> n | Paid { amount; _ } -> -amount in
  let check account sum =
    assert (List.fold_left (fun n entry -> n + worth entry) 0 account.history = account.balance);
    mix sum (account.balance + String.length account.holder) in
  Accounts.fold_range low high check bank sum

let () =
  let bank = ref (open_accounts ()) and refused = ref 0 and sum = ref 0 in
  let snapshots = Array.make 24 !bank in
  for day = 0 to 39 do
    for _ = 1 to 600 do
      try bank := settle_batch (1 + below 5) !bank
      with Overdrawn number -> incr refused; sum := mix !sum number
    done;
    snapshots.(day mod Array.length snapshots) <- !bank;
    let low = below population in
    sum := audit snapshots.(below (Array.length snapshots)) low (low + 5000) !sum
  done;
  Printf.printf "refused %d\nchecksum %d\n" !refused (audit !bank 0 population !sum)
