;;; Compiles an R7RS program with Chez Scheme at its safe level 2, as one top-level program.
;;; Usage: chezscheme --script chez_compile.ss IN.scm OUT.so

;; What Chez lacks of R7RS, or spells otherwise.
(define shims
  '((define-syntax define-record-type
      (syntax-rules ()
        ((_ name (make given ...) is? (field procedure ...) ...)
         (begin (chez:define-record-type (name make-whole is?)
                  (sealed #t)
                  (fields (mutable field procedure ...) ...))
                (define (make given ...) (make-whole field ...))))))
    (define (current-jiffy) (real-time))
    (define (jiffies-per-second) 1000)
    (define (current-second) (inexact (time-second (current-time))))
    (define (exact-integer? x) (and (integer? x) (exact? x)))
    (define (square x) (* x x))
    (define (read-line port) (get-line port))
    (define (write-string text port) (put-string port text))
    (define (open-output-file name) (chez:open-output-file name 'replace))
    (define (call-with-output-file name f) (chez:call-with-output-file name f 'replace))))

(define (read-all path)
  (with-input-from-file path
    (lambda ()
      (let loop ((form (read))) (if (eof-object? form) '() (cons form (loop (read))))))))

(define (defined-name form)
  (and (pair? form)
       (memq (car form) '(define define-syntax))
       (if (pair? (cadr form)) (caadr form) (cadr form))))

(let* ((paths (command-line-arguments))
       (program (remp (lambda (form) (and (pair? form) (eq? (car form) 'import)))
                      (read-all (car paths))))
       (own (map defined-name program))
       (forms (append (remp (lambda (shim) (memq (defined-name shim) own)) shims) program))
       (names (map defined-name forms))
       (hidden (filter (lambda (name) (memq name names)) (library-exports '(chezscheme))))
       (source (string-append (cadr paths) ".sps")))
  (with-output-to-file source
    (lambda ()
      (write `(import (except (chezscheme) ,@hidden) (prefix (chezscheme) chez:)))
      (for-each write forms))
    'replace)
  (parameterize ((optimize-level 2)) (compile-program source (cadr paths))))
