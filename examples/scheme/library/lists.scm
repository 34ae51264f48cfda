;;; Lists, and equivalence.

(define (caar x) (car (car x)))
(define (cadr x) (car (cdr x)))
(define (cdar x) (cdr (car x)))
(define (cddr x) (cdr (cdr x)))
(define (caaar x) (car (caar x)))
(define (caadr x) (car (cadr x)))
(define (cadar x) (car (cdar x)))
(define (caddr x) (car (cddr x)))
(define (cdaar x) (cdr (caar x)))
(define (cdadr x) (cdr (cadr x)))
(define (cddar x) (cdr (cdar x)))
(define (cdddr x) (cdr (cddr x)))
(define (caaaar x) (car (caaar x)))
(define (caaadr x) (car (caadr x)))
(define (caadar x) (car (cadar x)))
(define (caaddr x) (car (caddr x)))
(define (cadaar x) (car (cdaar x)))
(define (cadadr x) (car (cdadr x)))
(define (caddar x) (car (cddar x)))
(define (cadddr x) (car (cdddr x)))
(define (cdaaar x) (cdr (caaar x)))
(define (cdaadr x) (cdr (caadr x)))
(define (cdadar x) (cdr (cadar x)))
(define (cdaddr x) (cdr (caddr x)))
(define (cddaar x) (cdr (cdaar x)))
(define (cddadr x) (cdr (cdadr x)))
(define (cdddar x) (cdr (cddar x)))
(define (cddddr x) (cdr (cdddr x)))

(define (list . items) items)
(define (boolean? x) (or (eq? x #t) (eq? x #f)))

(define (%chain? holds? a b more)
  (and (holds? a b) (or (null? more) (%chain? holds? b (car more) (cdr more)))))

(define (boolean=? a b . more) (%chain? eq? a b more))
(define (symbol=? a b . more) (%chain? eq? a b more))

(define (list? x)
  (let loop ((fast x) (slow x))
    (cond ((not (pair? fast)) (null? fast))
          ((not (pair? (cdr fast))) (null? (cdr fast)))
          (else (let ((fast (cddr fast)) (slow (cdr slow)))
                  (and (not (eq? fast slow)) (loop fast slow)))))))

(define (length items)
  (let loop ((rest items) (count 0))
    (cond ((pair? rest) (loop (cdr rest) (+ count 1)))
          ((null? rest) count)
          (else (error "length: not a list:" items)))))

(define (make-list count . fill)
  (do ((count count (- count 1)) (items '() (cons (if (null? fill) #f (car fill)) items)))
      ((<= count 0) items)))

(define (%append a b) (if (null? a) b (cons (car a) (%append (cdr a) b))))
(define (%copy-list items) (%append items '()))
(define (%append-all first more)
  (if (null? more) first (%append first (%append-all (car more) (cdr more)))))

(define append
  (case-lambda ((a b) (%append a b)) (() '()) ((first . more) (%append-all first more))))

(define (reverse items)
  (do ((rest items (cdr rest)) (result '() (cons (car rest) result))) ((null? rest) result)))

(define (list-tail items count) (if (eq? count 0) items (list-tail (cdr items) (- count 1))))
(define (list-ref items index) (car (list-tail items index)))
(define (list-set! items index value) (set-car! (list-tail items index) value))
(define (list-copy x) (if (pair? x) (cons (car x) (list-copy (cdr x))) x))

(define (%member x items same?)
  (cond ((null? items) #f) ((same? x (car items)) items) (else (%member x (cdr items) same?))))

(define (%assoc key entries same?)
  (cond ((null? entries) #f)
        ((same? key (car (car entries))) (car entries))
        (else (%assoc key (cdr entries) same?))))

(define (memq x items) (%member x items eq?))
(define (memv x items) (%member x items eqv?))
(define (assq key entries) (%assoc key entries eq?))
(define (assv key entries) (%assoc key entries eqv?))

(define member
  (case-lambda ((x items) (%member x items equal?)) ((x items same?) (%member x items same?))))

(define assoc
  (case-lambda ((key entries) (%assoc key entries equal?))
               ((key entries same?) (%assoc key entries same?))))

(define (%map f items)
  (if (null? items) '() (let ((first (f (car items)))) (cons first (%map f (cdr items))))))

(define (%map2 f a b)
  (if (or (null? a) (null? b))
      '()
      (let ((first (f (car a) (car b)))) (cons first (%map2 f (cdr a) (cdr b))))))

(define (%map-all f lists)
  (if (memq '() lists)
      '()
      (let ((first (apply f (%map car lists)))) (cons first (%map-all f (%map cdr lists))))))

(define map
  (case-lambda ((f items) (%map f items))
               ((f a b) (%map2 f a b))
               ((f first . more) (%map-all f (cons first more)))))

(define (%for-each f items)
  (unless (null? items)
    (f (car items))
    (%for-each f (cdr items))))

(define for-each
  (case-lambda ((f items) (%for-each f items))
               ((f first . more) (%map-all f (cons first more)) (if #f #f))))

;; For two values that are not both pairs or both vectors with elements.
(define (%equal-leaves? a b)
  (cond ((string? a) (and (string? b) (eq? (%compare-strings a b) 0)))
        ((vector? a) (and (vector? b) (eq? (vector-length a) 0) (eq? (vector-length b) 0)))
        ((bytevector? a)
         (and (bytevector? b)
              (eq? (bytevector-length a) (bytevector-length b))
              (let loop ((index (- (bytevector-length a) 1)))
                (or (< index 0)
                    (and (eq? (bytevector-u8-ref a index) (bytevector-u8-ref b index))
                         (loop (- index 1)))))))
        (else (eqv? a b))))

(define (%alike-vectors? a b)
  (and (vector? a) (vector? b) (eq? (vector-length a) (vector-length b)) (> (vector-length a) 0)))

;; Gives #f, or what is left of `fuel`; at 0 it has not decided.
(define (%compare-trees a b fuel)
  (cond ((or (eq? a b) (eq? fuel 0)) fuel)
        ((pair? a)
         (and (pair? b)
              (let ((fuel (%compare-trees (car a) (car b) (- fuel 1))))
                (and fuel (%compare-trees (cdr a) (cdr b) fuel)))))
        ((%alike-vectors? a b)
         (do ((index 0 (+ index 1))
              (fuel (- fuel 1) (%compare-trees (vector-ref a index) (vector-ref b index) fuel)))
             ((or (not fuel) (eq? fuel 0) (eq? index (vector-length a))) fuel)))
        (else (and (%equal-leaves? a b) fuel))))

;; Graphs are compared as Adams and Dybvig do: mostly like trees, but in short spells the nodes that
;; are assumed equal are joined into classes. Objects have no address to hash, so meanwhile a mark
;; stands in such a node's first field.
(define-record-type %mark (%make-mark owner first parent previous) %mark?
  (owner %mark-owner)
  (first %mark-first)
  (parent %mark-parent %set-mark-parent!)
  (previous %mark-previous))

(define (%compare-graphs a b)
  (define newest #f)
  (define (unmarked first) (if (%mark? first) (%mark-first first) first))
  (define (set-first! x value) (if (pair? x) (set-car! x value) (vector-set! x 0 value)))
  (define (mark-of x)
    (let ((first (if (pair? x) (car x) (vector-ref x 0))))
      (cond ((%mark? first) first)
            (else (set! newest (%make-mark x first #f newest)) (set-first! x newest) newest))))
  (define (class-of mark)
    (if (%mark-parent mark)
        (let ((class (class-of (%mark-parent mark)))) (%set-mark-parent! mark class) class)
        mark))
  ;; These give #f, or the steps that are left before a spell. In one, the count goes on below 0.
  (define (walk a b steps)
    (cond ((eq? a b) steps)
          ((not (if (pair? a) (pair? b) (%alike-vectors? a b))) (and (%equal-leaves? a b) steps))
          ((> steps 0) (walk-parts a b (- steps 1)))
          (else (let* ((class (class-of (mark-of a))) (other (class-of (mark-of b))))
                  (cond ((eq? class other) 0)
                        (else (%set-mark-parent! class other)
                              (walk-parts a b (if (eq? steps -20) 400 (- steps 1)))))))))
  (define (walk-parts a b steps)
    (if (pair? a)
        (let ((steps (walk (unmarked (car a)) (unmarked (car b)) steps)))
          (and steps (walk (cdr a) (cdr b) steps)))
        (do ((index 1 (+ index 1))
             (steps (walk (unmarked (vector-ref a 0)) (unmarked (vector-ref b 0)) steps)
                    (walk (vector-ref a index) (vector-ref b index) steps)))
            ((or (not steps) (eq? index (vector-length a))) steps))))
  (let ((steps (walk a b 0)))
    (do ((mark newest (%mark-previous mark))) ((not mark) (and steps #t))
      (set-first! (%mark-owner mark) (%mark-first mark)))))

(define (equal? a b)
  (let ((fuel (%compare-trees a b 1000)))
    (and fuel (or (> fuel 0) (%compare-graphs a b)))))
