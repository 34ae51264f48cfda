;; Each check prints only if it fails. The last line tells how many ran.
(import (scheme base) (scheme case-lambda) (scheme char) (scheme cxr) (scheme inexact)
        (scheme lazy) (scheme read) (prefix (only (scheme time) current-jiffy) clock:)
        (rename (scheme write) (write show)))

(define count 0)
(define (text-of x)
  (let ((port (open-output-string))) (show x port) (get-output-string port)))
(define (check expected . values)
  (set! count (+ count 1))
  (unless (string=? expected (text-of values))
    (display (list "expected" expected "but got" (text-of values)))
    (newline)))
(define (message thunk) (guard (e ((error-object? e) (error-object-message e))) (thunk)))
(define (parse text) (read (open-input-string text)))

;; Binding forms.
(check "(3 (2 1) 6)" (let* ((x 1) (x (+ x 2))) x) (let ((a 1) (b 2)) (let ((a b) (b a)) (list a b)))
       (letrec* ((a 2) (f (lambda () (* a b))) (b (+ a 1))) (f)))
(check "((1 2 (3)) (3 1))" (let-values (((a b . c) (values 1 2 3))) (list a b c))
       (let () (define-values (q r) (floor/ 7 2)) (list q r)))
(check "((2 1 0) 5)" (map (lambda (f) (f))
                          (do ((i 0 (+ i 1)) (all '() (cons (lambda () i) all))) ((= i 3) all)))
       (let ((if list) (cons +)) (car (cond (#t (if (cons 2 3)))))))
(check "(b 4 other 2)" (case 2 ((1) 'a) ((2 3) 'b)) (cond ((assv 1 '((1 . 4))) => cdr))
       (case 'z ((a) 1) (else 'other)) (or #f 2))
(check "((1 2 3 4 . 5) #(a 2) (1 (quasiquote (unquote (+ 1 2)))))"
       `(1 ,(+ 1 1) ,@(list 3 4) . ,5) `#(a ,2) `(1 `,(+ 1 ,2)))

;; Arguments.
(define (many a b c d e f . rest) (list a b c d e f rest))
(define (some a . rest) rest)
(define either (case-lambda ((a) 'one) ((a b c d e) e) (rest (length rest))))
(check "((1 2 3 4 5 6 (7)) (1 2 3 4 5 6 ()) () (2 3 4 5 6) one 5 2 15)"
       (many 1 2 3 4 5 6 7) (apply many 1 2 '(3 4 5 6)) (some 1) (apply some '(1 2 3 4 5 6))
       (either 1) (apply either '(1 2 3 4 5)) (either 1 2) (apply + 1 2 '(3 4 5)))
(check "((1 2) ())" (call-with-values (lambda () (values 1 2)) list) (call-with-values values list))

;; A procedure is itself, however it is reached.
(define (siblings n)
  (define (f) (if (> n 0) g f))
  (define (g) (if (> n 0) f g))
  (list f g))
(check "(#t #t #f)" (let ((both (siblings 1))) (eq? ((car both)) (cadr both)))
       (letrec ((self (lambda () self))) (eq? self (self))) (apply eq? (siblings 1)))

;; Escapes and exceptions.
(check "(3 (in out) 43 (caught 7) outer)"
       (+ 1 (call/cc (lambda (k) (+ 10 (k 2)))))
       (let ((log '()))
         (call/cc (lambda (k) (dynamic-wind (lambda () (set! log (cons 'in log)))
                                            (lambda () (k 0))
                                            (lambda () (set! log (cons 'out log))))))
         (reverse log))
       (with-exception-handler (lambda (c) 42) (lambda () (+ 1 (raise-continuable 'c))))
       (guard (e ((number? e) (list 'caught e))) (raise 7))
       (guard (e (#t 'outer)) (guard (e ((string? e) 'inner)) (raise 1))))
(check "(\"car: not a pair:\" \"fixnum overflow\" \"fixnum overflow\" \"division by zero\")"
       (message (lambda () (car 5))) (message (lambda () (+ 2305843009213693951 1)))
       (message (lambda () (quotient -2305843009213693952 -1))) (message (lambda () (modulo 1 0))))
(check "(\"vector-ref: index out of range:\" \"some: wrong number of arguments:\")"
       (message (lambda () (vector-ref (vector 1) -1))) (message (lambda () (some))))
(check "(\"re-entering a continuation is not supported\" \"call: not a procedure:\")"
       (message (lambda () ((call/cc (lambda (k) k)) 1))) (message (lambda () (count))))

;; Numbers.
(check "(-1 1 -3 0.5 2 1024 4 1.5 2.0 6)" (remainder -7 2) (modulo -7 2) (quotient -7 2) (/ 1 2)
       (/ 6 3) (expt 2 10) (sqrt 16) (+ 1 .5) (round 2.5) (gcd 12 18))
(check "(0.1 1e21 -0.0 +inf.0 \"-ff\" 255 #f 3 -2305843009213693952 #t #f)"
       .1 1e21 (- 0.0) (/ 1. 0.)
       (number->string -255 16) (string->number "#xff") (string->number "1x") (exact 3.0)
       (string->number "-2305843009213693952") (< 1 2 2.5) (eqv? 0.0 -0.0))

;; Text and sequences.
(check "(\"a\\nλ\" #\\space |two words| #t \"STRAßE\" #u8(206 187) \"λ€😀\")" "a\nλ" #\space
       (string->symbol "two words") (eq? 'abc (string->symbol "abc")) (string-upcase "straße")
       (string->utf8 "λ") (utf8->string (string->utf8 "λ€😀")))
(check "(#(1 1 2) (5 7) \"bc\" #t (3) #(2 3) (1 2 3 . 4))"
       (let ((v (vector 1 2 3))) (vector-copy! v 1 v 0 2) v) (map + '(1 2) '(4 5 6))
       (substring "abcd" 1 3) (string<? "ab" "abc" "b") (member 3.0 '(1 3) =)
       (vector-map (lambda (x) (+ x 1)) #(1 2)) (append '(1) '(2 3) 4))
(define (ring . items) (set-cdr! (list-tail items (- (length items) 1)) items) items)
(check "(#t #f #f #t)" (equal? (ring 1 2) (ring 1 2 1 2)) (equal? (ring 1 2) (ring 1 2 1))
       (list? (ring 1)) (equal? '(#(1 "a") 2.0) (list (vector 1 "a") 2.0)))
(define (doubled depth leaf) (if (= depth 0) leaf (let ((x (doubled (- depth 1) leaf))) (cons x x))))
(define (knot last) (let ((v (vector 1 #f last))) (vector-set! v 1 (list v v)) v))
(check "(#t #f #t #f #f 7)" (equal? (doubled 200 '(1)) (doubled 200 (list 1)))
       (equal? (cons (doubled 200 1) 2) (cons (doubled 200 1) 3))
       (equal? (knot 2) (knot 2)) (equal? (knot 2) (knot 3))
       (equal? (append (make-list 9999 7) '(1)) (append (make-list 9999 7) '(2)))
       (let ((long (make-list 9999 7))) (equal? long (list-copy long)) (apply max long)))
(check "(#t (#t #f) \"not an open input port:\")" #TRUE (parse "(#T #False)")
       (message (lambda () (let ((port (open-input-string "a"))) (close-port port) (read-char port)))))
(check "((a (b . c) #(1 -2.5) \"s\\t\" #\\a (quote q) #t) #t #t)"
       (parse "(a #|x|# (b . c) #;skipped #(1 -2.5) \"s\\t\" #\\x61 'q #true) ; rest")
       (eof-object? (parse " ")) (guard (e (#t (read-error? e))) (parse "(1")))

;; Records, parameters, promises and clocks.
(define-record-type point (make-point x y) point? (x point-x set-point-x!) (y point-y))
(define width (make-parameter 1 (lambda (x) (* x 10))))
(check "((5 2) #f (20 10) 1 #t)"
       (let ((p (make-point 1 2))) (set-point-x! p 5) (list (point-x p) (point-y p))) (point? '#(1))
       (let ((inner (parameterize ((width 2)) (width)))) (list inner (width)))
       (let* ((n 0) (p (delay (begin (set! n (+ n 1)) n)))) (force p) (force p))
       (exact-integer? (clock:current-jiffy)))

(display count)
(newline)
