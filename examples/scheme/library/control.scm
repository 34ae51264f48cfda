;;; Procedures, continuations, exceptions, parameters and promises.
;;;
;;; A program gets only the definitions of the library that it uses. Those that are not procedures
;;; are evaluated in order, the files by name.

;; The procedure may keep the list.
(define (%apply f a)
  (define (next rest) (if (null? rest) rest (cdr rest)))
  (define (first rest) (if (null? rest) rest (car rest)))
  (let* ((b (next a)) (c (next b)) (d (next c)))
    (%call f (length a) (first a) (first b) (first c) (first d) (next d))))

(define (apply f . arguments)
  (define (spread rest)
    (if (null? (cdr rest)) (%copy-list (car rest)) (cons (car rest) (spread (cdr rest)))))
  (%apply f (if (null? arguments) arguments (spread arguments))))

(define values (case-lambda ((only) only) (several (%make-values several))))

(define (call-with-values producer consumer)
  (let ((result (producer)))
    (if (%values? result) (%apply consumer (%values-list result)) (consumer result))))

(define %handlers '())
(define %after-thunks '())  ; Each with the handlers of its dynamic-wind.

(define (%unwind-to! remaining)
  (unless (eq? %after-thunks remaining)
    (let ((entry (car %after-thunks)))
      (set! %after-thunks (cdr %after-thunks))
      (set! %handlers (cdr entry))
      ((car entry))
      (%unwind-to! remaining))))

(define (dynamic-wind before thunk after)
  (before)
  (let ((outer %after-thunks))
    (set! %after-thunks (cons (cons after %handlers) outer))
    (let ((result (thunk)))
      (%unwind-to! outer)
      result)))

(define (call-with-current-continuation receiver)
  (let ((tag (cons #t #f)) (handlers %handlers) (after-thunks %after-thunks))
    (define (escape result)
      (unless (car tag) (error "re-entering a continuation is not supported"))
      (%unwind-to! after-thunks)
      (set! %handlers handlers)
      (set-cdr! tag result)
      (%throw tag))
    (%catch tag receiver
            (case-lambda ((only) (escape only)) (several (escape (%make-values several)))))))

(define (call/cc receiver) (call-with-current-continuation receiver))

(define-record-type %error (%make-error kind message irritants) error-object?
  (kind %error-kind)
  (message error-object-message)
  (irritants error-object-irritants))

(define (error message . irritants) (raise (%make-error 'error message irritants)))
(define (file-error? x) (and (error-object? x) (eq? (%error-kind x) 'file)))
(define (read-error? x) (and (error-object? x) (eq? (%error-kind x) 'read)))

(define (%fail message irritant)
  (raise (%make-error 'error (%decode message 0 (bytevector-length message))
                      (if (%unbound? irritant) '() (list irritant)))))

(define (with-exception-handler handler thunk)
  (let ((outer %handlers))
    (set! %handlers (cons handler outer))
    (let ((result (thunk)))
      (set! %handlers outer)
      result)))

(define (%handle condition)
  (when (null? %handlers) (%uncaught condition))
  (let ((handler (car %handlers)))
    (set! %handlers (cdr %handlers))
    (handler condition)))

(define (raise-continuable condition)
  (let* ((handlers %handlers) (result (%handle condition)))
    (set! %handlers handlers)
    result))

(define (raise condition)
  (%handle condition)
  (error "a handler returned from raise:" condition))

;; `choose` gives the body of the clause that applies as a thunk, or #f.
(define (%guard body choose)
  ((call/cc
     (lambda (leave)
       (let ((result (with-exception-handler
                       (lambda (condition)
                         (let ((clause (choose condition)))
                           (if clause (leave clause) (raise-continuable condition))))
                       body)))
         (lambda () result))))))

(define (%uncaught condition)
  (let ((port (%file-port (%standard-file 2) #f)))
    (%fflush 0)
    (%put-string "error: " port)
    (cond ((error-object? condition)
           (%print (error-object-message condition) port #f)
           (do ((rest (error-object-irritants condition) (cdr rest))) ((null? rest))
             (%put-char #\space port)
             (%print (car rest) port #t)))
          (else (%put-string "uncaught exception: " port) (%print condition port #t)))
    (%put-char #\newline port)
    (%exit 70)))

(define (%start program)
  (program)
  (emergency-exit))

(define (emergency-exit . status)
  (unless (eq? (%fflush 0) 0) (error "the output could not be written"))
  (%exit (cond ((or (null? status) (eq? (car status) #t)) 0)
               ((%fixnum? (car status)) (car status))
               (else 1))))

(define (exit . status)
  (%unwind-to! '())
  (apply emergency-exit status))

;; A parameter gives its pair of value and converter to those who know this key.
(define (%parameter-key) '(key))

(define (make-parameter value . converter)
  (let* ((convert (if (null? converter) values (car converter)))
         (state (cons (convert value) convert)))
    (case-lambda
      (() (car state))
      ((key) (if (eq? key (%parameter-key)) state (error "a parameter takes no arguments"))))))

(define (%parameterize bindings body)
  (let* ((states (map (lambda (binding) ((car binding) (%parameter-key))) bindings))
         (others (map (lambda (state binding) ((cdr state) (cdr binding))) states bindings)))
    (define (swap!)
      (let ((current (map car states)))
        (for-each set-car! states others)
        (set! others current)))
    (dynamic-wind swap! body swap!)))

;; Its state is a pair of whether it is done, and the value or a thunk that gives another promise.
(define-record-type %promise (%make-promise state) promise?
  (state %promise-state %set-promise-state!))

(define (%eager value) (%make-promise (cons #t value)))
(define (%lazy thunk) (%make-promise (cons #f thunk)))
(define (make-promise x) (if (promise? x) x (%eager x)))

(define (force x)
  (cond ((not (promise? x)) x)
        ((car (%promise-state x)) (cdr (%promise-state x)))
        (else (let* ((next ((cdr (%promise-state x)))) (state (%promise-state x)))
                (unless (car state)
                  (set-car! state (car (%promise-state next)))
                  (set-cdr! state (cdr (%promise-state next)))
                  (%set-promise-state! next state))
                (force x)))))

(define (current-second) (%fl/ (%microseconds 0) 1e6))
(define (current-jiffy) (%microseconds 1))
(define (jiffies-per-second) 1000000)
(define (features) (list 'r7rs 'ieee-float 'full-unicode 'ingot))

(define (%c-string->string address)
  (let loop ((address address) (bytes '()))
    (if (eq? (%peek-byte address) 0)
        (utf8->string (apply bytevector (reverse bytes)))
        (loop (+ address 1) (cons (%peek-byte address) bytes)))))

(define (%c-string text) (string->utf8 (string-append text "\x0;")))

(define (command-line)
  (do ((index (- (%argument-count) 1) (- index 1))
       (all '() (cons (%c-string->string (%peek-address (+ (%arguments) (* 8 index)))) all)))
      ((< index 0) all)))

(define (get-environment-variable name)
  (let ((address (%getenv (%c-string name))))
    (and (not (eq? address 0)) (%c-string->string address))))
