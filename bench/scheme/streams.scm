;; Generators in continuation-passing style, built from small helpers: closures capture closures.
(import (scheme base) (scheme write))

(define (range from to) (lambda (yield) (do ((i from (+ i 1))) ((= i to)) (yield i))))

(define (stream-affine source scale offset limit)
  (define (affine x) (+ (* scale x) offset))
  (define (clamp x) (if (< x limit) x (- x limit)))
  (lambda (yield) (source (lambda (x) (yield (clamp (affine x)))))))

(define (stream-between source least greatest)
  (define (inside? x) (and (<= least x) (<= x greatest)))
  (lambda (yield) (source (lambda (x) (when (inside? x) (yield x))))))

(define (stream-sum source)
  (let ((sum 0))
    (source (lambda (x) (set! sum (+ sum x))))
    sum))

(define (pipeline stages)
  (do ((stage 0 (+ stage 1))
       (source (range 0 1000)
               (stream-between (stream-affine source 1 stage 1000) 1 (- 2000 stage))))
      ((= stage stages) source)))

(define deep (pipeline 8))
(display (do ((round 0 (+ round 1)) (total 0 (+ total (stream-sum deep)))) ((= round 5000) total)))
(newline)
