;; Both forms of exceptions. No handler sees a trap.
(module
  (tag $number (param i32 f64))
  (tag $twin (param i32 f64))
  (func $fail (param i32)
    (block (block (block (block (br_table 0 1 2 3 (local.get 0)))
          (throw $number (i32.const 7) (f64.const 0.5)))
        (throw $twin (i32.const 8) (f64.const 0)))
      (unreachable)))

  (func (export "table") (param i32) (result i32)
    (block $others (result exnref)
      (block $caught (result i32 f64)
        (try_table (catch $number $caught) (catch_all_ref $others) (call $fail (local.get 0)))
        (return (i32.const 0)))
      (return (drop)))
    (throw_ref))
  (func (export "tail") (block $all (try_table (catch_all $all) (return_call $fail (i32.const 0)))))

  (func (export "older") (param i32) (result i32)
    try $outer (result i32)
      try
        try
          (call $fail (local.get 0))
        catch $number
          (rethrow 0)
        end
      delegate $outer
      (i32.const 0)
    catch $number
      drop
    catch_all
      (i32.const -1)
    end))

(assert_return (invoke "table" (i32.const 0)) (i32.const 7))
(assert_exception (invoke "table" (i32.const 1)))
(assert_trap (invoke "table" (i32.const 2)) "unreachable")
(assert_return (invoke "table" (i32.const 3)) (i32.const 0))
(assert_exception (invoke "tail"))
(assert_return (invoke "older" (i32.const 0)) (i32.const 7))
(assert_return (invoke "older" (i32.const 1)) (i32.const -1))
(assert_trap (invoke "older" (i32.const 2)) "unreachable")
(assert_return (invoke "older" (i32.const 3)) (i32.const 0))
