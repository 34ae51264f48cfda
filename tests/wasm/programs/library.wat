;; What host.c calls. It imports from C and from doubler.wat.
(module
  (import "host" "report" (func $report (param i64 f32)))
  (import "host" "base" (global $base i32))
  (import "doubler" "double" (func $double (param i32) (result i32)))
  (memory (export "memory") 1)
  (global $kept (mut externref) (ref.null extern))
  (func (export "div-mod") (param i32 i32) (result i32 i32)
    (i32.div_u (local.get 0) (local.get 1)) (i32.rem_u (local.get 0) (local.get 1)))
  (func $byte_at (export "byte_at") (param i32) (result i32)
    (call $report (i64.const -5) (f32.const 0.25))
    (call $double (i32.add (global.get $base) (i32.load8_u (local.get 0)))))
  (func (export "swap") (param externref) (result externref)
    (global.get $kept) (global.set $kept (local.get 0))))
