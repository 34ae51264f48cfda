(* Float records and arrays: traces rays through a tree of boxes, then blurs the picture. *)

let seed = ref 3

(* Every value stays below 2^30, so that 31-bit and 63-bit integers agree. *)
let between low high =
  seed := (!seed * 20077 + 12345) land 0x3fffffff;
  low +. ((high -. low) *. float (!seed lsr 9) /. 2097152.)

let mix sum x = (sum * 31 + x) land 0x3fffffff

type vector = { x : float; y : float; z : float }

let ( +| ) a b = { x = a.x +. b.x; y = a.y +. b.y; z = a.z +. b.z }
let ( -| ) a b = { x = a.x -. b.x; y = a.y -. b.y; z = a.z -. b.z }
let ( *| ) k a = { x = k *. a.x; y = k *. a.y; z = k *. a.z }
let dot a b = (a.x *. b.x) +. (a.y *. b.y) +. (a.z *. b.z)
let unit a = (1. /. sqrt (dot a a)) *| a
let pointwise f a b = { x = f a.x b.x; y = f a.y b.y; z = f a.z b.z }
let lesser (a : float) b = if a < b then a else b
let greater (a : float) b = if a > b then a else b

type finish = Matte of float | Mirror of float
type ball = { centre : vector; radius : float; finish : finish }
type box = { low : vector; high : vector }
type scene = Ball of ball | Split of box * scene * scene
type ray = { origin : vector; direction : vector }

let invent_ball _ =
  let x = between (-12.) 12. in
  let y = between (-9.) 9. in
  let z = between 14. 34. in
  let radius = between 0.3 1.1 in
  let shade = between 0.3 1. in
  { centre = { x; y; z }; radius; finish = (if shade > 0.75 then Mirror shade else Matte shade) }

let bounds = function
  | Split (box, _, _) -> box
  | Ball { centre; radius; _ } ->
    let corner = { x = radius; y = radius; z = radius } in
    { low = centre -| corner; high = centre +| corner }

let rec build depth = function
  | [ ball ] -> Ball ball
  | balls ->
    let key { centre; _ } = match depth mod 3 with 0 -> centre.x | 1 -> centre.y | _ -> centre.z in
    let sorted = List.sort (fun a b -> Float.compare (key a) (key b)) balls in
    let half = List.length balls / 2 in
    let left = build (depth + 1) (List.take half sorted)
    and right = build (depth + 1) (List.drop half sorted) in
    let a = bounds left and b = bounds right in
    let box = { low = pointwise lesser a.low b.low; high = pointwise greater a.high b.high } in
    Split (box, left, right)

let crosses ray box limit =
  let times corner = pointwise ( /. ) (corner -| ray.origin) ray.direction in
  let a = times box.low and b = times box.high in
  let enter = pointwise lesser a b and leave = pointwise greater a b in
  greater (greater enter.x enter.y) (greater enter.z 0.)
  <= lesser (lesser leave.x leave.y) (lesser leave.z limit)

let rec nearest ray scene best =
  let limit = match best with Some (distance, _) -> distance | None -> infinity in
  match scene with
  | Split (box, left, right) ->
    if crosses ray box limit then best |> nearest ray left |> nearest ray right else best
  | Ball ball ->
    let offset = ball.centre -| ray.origin in
    let along = dot offset ray.direction in
    let inside = (ball.radius *. ball.radius) -. dot offset offset +. (along *. along) in
    if inside < 0. then best
    else
      let distance = along -. sqrt inside in
      if distance > 1e-6 && distance < limit then Some (distance, ball) else best

let sun = unit { x = -0.5; y = 0.7; z = -0.6 }

let rec brightness scene bounces ray =
  match nearest ray scene None with
  | None -> 0.4 +. (0.3 *. ray.direction.y)
  | Some (distance, ball) ->
    let origin = ray.origin +| (distance *| ray.direction) in
    let normal = unit (origin -| ball.centre) in
    match ball.finish with
    | Mirror shade when bounces > 0 ->
      let direction = ray.direction -| ((2. *. dot ray.direction normal) *| normal) in
      shade *. brightness scene (bounces - 1) { origin; direction }
    | Mirror shade | Matte shade ->
      let facing = dot normal sun in
      let lit = facing > 0. && Option.is_none (nearest { origin; direction = sun } scene None) in
      shade *. if lit then 0.1 +. (0.9 *. facing) else 0.1

let render scene size =
  let offset i = ((float i +. 0.5) /. float size) -. 0.5 in
  Array.init_matrix size size (fun row column ->
      let direction = unit { x = offset column; y = -.offset row; z = 1. } in
      brightness scene 4 { origin = { x = 0.; y = 0.; z = 0. }; direction })

(* Blurs the rows and transposes, so that doing it twice blurs both ways. *)
let blur picture =
  let weights = [| 0.0625; 0.25; 0.375; 0.25; 0.0625 |] and size = Array.length picture in
  Array.init_matrix size size (fun column row ->
      let total = ref 0. in
      for tap = 0 to Array.length weights - 1 do
        let source = Int.max 0 (Int.min (size - 1) (column + tap - 2)) in
        total := !total +. (weights.(tap) *. picture.(row).(source))
      done;
      !total)

let () =
  let picture = blur (blur (render (build 0 (List.init 500 invent_ball)) 660)) in
  let fold f start = Array.fold_left (Array.fold_left f) start picture in
  Printf.printf "light %.3f\n" (fold ( +. ) 0.);
  Printf.printf "checksum %d\n" (fold (fun sum pixel -> mix sum (truncate (255. *. pixel))) 0)
