;; Modules share items and types, and may extend each other's.
(module $base
  (type $point (sub (struct (field i32))))
  (memory (export "memory") 1)
  (global (export "count") (mut i32) (i32.const 0))
  (tag (export "stop") (param i32))
  (func (export "x") (param anyref) (result i32)
    (global.set 0 (i32.add (global.get 0) (i32.load8_u (i32.const 0))))
    (throw 0 (struct.get $point 0 (ref.cast (ref $point) (local.get 0))))))
(register "base" $base)

(module
  (type $point (sub (struct (field i32))))
  (type $named (sub $point (struct (field i32) (field anyref))))
  (type $final (struct (field i32)))
  (import "base" "memory" (memory 1))
  (import "base" "stop" (tag $stop (param i32)))
  (import "base" "x" (func $x (param anyref) (result i32)))
  (data (i32.const 0) "\05")
  (func (export "extended") (result i32)
    (try_table (result i32) (catch $stop 0) (call $x (struct.new $named (i32.const 3) (ref.null any)))))
  (func (export "unrelated") (result i32) (call $x (struct.new $final (i32.const 3)))))

(assert_return (invoke "extended") (i32.const 3))
(assert_trap (invoke "unrelated") "cast failure")
(assert_return (get $base "count") (i32.const 10))
(assert_unlinkable (module (import "base" "y" (func))) "unknown import")
(assert_unlinkable (module (import "base" "memory" (memory 2))) "incompatible import type")
(assert_unlinkable (module (import "base" "count" (global i32))) "incompatible import type")

(assert_invalid (module (func (result i32) (i64.const 0))) "type mismatch")
(assert_invalid (module (func (local (ref any)) (drop (local.get 0)))) "uninitialized local")
(assert_invalid (module (type (struct)) (type (sub 0 (struct)))) "sub type")
(assert_malformed (module binary "\00asm\01\00\00\00\01\05\01\60") "unexpected end")
