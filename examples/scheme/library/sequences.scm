;;; Vectors, bytevectors and strings.

;; The optional start and end of a range of a sequence.
(define (%range-end range length)
  (let ((end (if (or (null? range) (null? (cdr range))) length (cadr range))))
    (if (and (%fixnum? end) (<= 0 end) (<= end length)) end (error "end out of range:" end))))

(define (%range-start range end)
  (let ((start (if (null? range) 0 (car range))))
    (if (and (%fixnum? start) (<= 0 start) (<= start end))
        start
        (error "start out of range:" start))))

(define (%copy-range! copy! to at room from length range)
  (let* ((end (%range-end range length)) (start (%range-start range end)))
    (unless (and (<= 0 at) (<= (+ at (- end start)) room)) (error "no room to copy at" at))
    (copy! to at from start (- end start))))

(define (%copy-range make copy! from length range)
  (let* ((end (%range-end range length)) (start (%range-start range end)) (to (make (- end start))))
    (copy! to 0 from start (- end start))
    to))

(define (%join make copy! length-of parts)
  (let ((to (make (do ((rest parts (cdr rest)) (total 0 (+ total (length-of (car rest)))))
                      ((null? rest) total)))))
    (do ((rest parts (cdr rest)) (at 0 (+ at (length-of (car rest))))) ((null? rest) to)
      (copy! to at (car rest) 0 (length-of (car rest))))))

(define (%fill! set! to length value range)
  (let ((end (%range-end range length)))
    (do ((index (%range-start range end) (+ index 1))) ((eq? index end) to)
      (set! to index value))))

(define (%elements ref from length range)
  (let* ((end (%range-end range length)) (start (%range-start range end)))
    (do ((index (- end 1) (- index 1)) (items '() (cons (ref from index) items)))
        ((< index start) items))))

(define (%from-list make set! items)
  (let ((to (make (length items))))
    (do ((rest items (cdr rest)) (index 0 (+ index 1))) ((null? rest) to)
      (set! to index (car rest)))))

(define (%new-vector length) (%make-vector length 0))

(define make-vector
  (case-lambda ((length fill) (%make-vector length fill)) ((length) (%new-vector length))))

(define (make-string length . fill)
  (%fill! string-set! (%make-string length) length (if (null? fill) #\space (car fill)) '()))

(define (make-bytevector length . fill)
  (%fill! bytevector-u8-set! (%make-bytevector length) length (if (null? fill) 0 (car fill)) '()))

(define (vector . items) (list->vector items))
(define (string . letters) (list->string letters))
(define (bytevector . bytes) (%from-list %make-bytevector bytevector-u8-set! bytes))

(define (vector-copy from . range)
  (%copy-range %new-vector %vector-copy! from (vector-length from) range))
(define (vector-copy! to at from . range)
  (%copy-range! %vector-copy! to at (vector-length to) from (vector-length from) range))
(define (vector-append . parts) (%join %new-vector %vector-copy! vector-length parts))
(define (vector-fill! to value . range)
  (%fill! vector-set! to (vector-length to) value range)
  (if #f #f))
(define (vector->list from . range) (%elements vector-ref from (vector-length from) range))
(define (list->vector items) (%from-list %new-vector vector-set! items))

(define (string-copy from . range)
  (%copy-range %make-string %string-copy! from (string-length from) range))
(define (string-copy! to at from . range)
  (%copy-range! %string-copy! to at (string-length to) from (string-length from) range))
(define (string-append . parts) (%join %make-string %string-copy! string-length parts))
(define (string-fill! to value . range)
  (%fill! string-set! to (string-length to) value range)
  (if #f #f))
(define (string->list from . range) (%elements string-ref from (string-length from) range))
(define (list->string items) (%from-list %make-string string-set! items))

(define (bytevector-copy from . range)
  (%copy-range %make-bytevector %bytevector-copy! from (bytevector-length from) range))
(define (bytevector-copy! to at from . range)
  (%copy-range! %bytevector-copy! to at (bytevector-length to) from (bytevector-length from) range))
(define (bytevector-append . parts)
  (%join %make-bytevector %bytevector-copy! bytevector-length parts))

(define (substring text start end) (string-copy text start end))
(define (string->vector text . range) (list->vector (apply string->list text range)))
(define (vector->string from . range) (list->string (apply vector->list from range)))
(define (string-map f . texts) (list->string (apply map f (map string->list texts))))
(define (string-for-each f . texts) (apply for-each f (map string->list texts)))

(define vector-map
  (case-lambda
    ((f from)
     (do ((to (%new-vector (vector-length from))) (index 0 (+ index 1)))
         ((eq? index (vector-length from)) to)
       (vector-set! to index (f (vector-ref from index)))))
    ((f . vectors) (list->vector (apply map f (map vector->list vectors))))))

(define vector-for-each
  (case-lambda
    ((f from)
     (do ((index 0 (+ index 1))) ((eq? index (vector-length from))) (f (vector-ref from index))))
    ((f . vectors) (apply for-each f (map vector->list vectors)))))
