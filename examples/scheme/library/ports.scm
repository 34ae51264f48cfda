;;; Textual ports, on files and strings, and printing.

;; A file port has a FILE of C. A string port has #f, and `text`: the characters that are left to
;; read, or those that were written, the last first. `use` is input or output, or #f once closed.
(define-record-type %port (%make-port file input? use text peeked) port?
  (file %port-file)
  (input? %port-input?)
  (use %port-use %set-port-use!)
  (text %port-text %set-port-text!)
  (peeked %port-peeked %set-port-peeked!))

(define (%file-port file input?) (%make-port file input? (if input? 'input 'output) '() #f))

(define current-input-port (make-parameter (%file-port (%standard-file 0) #t)))
(define current-output-port (make-parameter (%file-port (%standard-file 1) #f)))
(define current-error-port (make-parameter (%file-port (%standard-file 2) #f)))

(define (input-port? x) (and (port? x) (%port-input? x)))
(define (output-port? x) (and (port? x) (not (%port-input? x))))
(define (textual-port? x) (port? x))
(define (binary-port? x) #f)
(define (input-port-open? port) (and (port? port) (eq? (%port-use port) 'input)))
(define (output-port-open? port) (and (port? port) (eq? (%port-use port) 'output)))

(define (%not-open what port) (error (string-append "not an open " what " port:") port))
(define (%open-input port) (if (input-port-open? port) port (%not-open "input" port)))
(define (%open-output port) (if (output-port-open? port) port (%not-open "output" port)))
(define (%input options) (%open-input (if (null? options) (current-input-port) (car options))))
(define (%output options) (%open-output (if (null? options) (current-output-port) (car options))))

(define (%file-error message name) (raise (%make-error 'file message (list name))))

(define (%open name mode)
  (let ((file (%fopen (%c-string name) (%c-string mode))))
    (if (eq? file 0) (%file-error "cannot open" name) file)))

(define (open-input-file name) (%file-port (%open name "r") #t))
(define (open-output-file name) (%file-port (%open name "w") #f))
(define (open-input-string text) (%make-port #f #t 'input (string->list text) #f))
(define (open-output-string) (%make-port #f #f 'output '() #f))
(define (get-output-string port) (list->string (reverse (%port-text port))))
(define (file-exists? name) (eq? (%access (%c-string name) 0) 0))

(define (delete-file name)
  (unless (eq? (%unlink (%c-string name)) 0) (%file-error "cannot delete" name)))

(define (close-port port)
  (when (%port-use port)
    (%set-port-use! port #f)
    (when (and (%port-file port) (not (eq? (%fclose (%port-file port)) 0)))
      (%file-error "cannot write to" port))))

(define (close-input-port port) (close-port port))
(define (close-output-port port) (close-port port))

(define (call-with-port port f)
  (let ((result (f port)))
    (close-port port)
    result))

(define (call-with-input-file name f) (call-with-port (open-input-file name) f))
(define (call-with-output-file name f) (call-with-port (open-output-file name) f))

(define (with-input-from-file name thunk)
  (call-with-input-file name (lambda (port) (parameterize ((current-input-port port)) (thunk)))))

(define (with-output-to-file name thunk)
  (call-with-output-file name (lambda (port) (parameterize ((current-output-port port)) (thunk)))))

(define (%fetch-rest byte file)
  (if (< byte 0) (eof-object) (%decode-wide byte (lambda () (%next-trailing-byte file)))))

(define (%fetch port)
  (cond ((%port-file port)
         => (lambda (file)
              (let ((byte (%getc file)))
                (if (eq? (%and byte -128) 0) (%make-char byte) (%fetch-rest byte file)))))
        ((null? (%port-text port)) (eof-object))
        (else (let ((text (%port-text port)))
                (%set-port-text! port (cdr text))
                (car text)))))

(define (%next-trailing-byte file)
  (let ((byte (%getc file)))
    (unless (eq? (%and byte 192) 128) (%ungetc byte file))
    byte))

(define (%get-char port)
  (let ((peeked (%port-peeked port)))
    (cond (peeked (%set-port-peeked! port #f) peeked) (else (%fetch port)))))

(define (%peek-char port)
  (or (%port-peeked port)
      (let ((letter (%fetch port)))
        (%set-port-peeked! port letter)
        letter)))

(define read-char
  (case-lambda ((port) (%get-char (%open-input port))) (() (%get-char (%input '())))))
(define peek-char
  (case-lambda ((port) (%peek-char (%open-input port))) (() (%peek-char (%input '())))))

(define (read-line . options)
  (let ((port (%input options)))
    (let loop ((letters '()))
      (let ((letter (%get-char port)))
        (cond ((and (eof-object? letter) (null? letters)) letter)
              ((or (eof-object? letter) (eq? letter #\newline) (eq? letter #\return))
               (when (and (eq? letter #\return) (eq? (%peek-char port) #\newline)) (%get-char port))
               (list->string (reverse letters)))
              (else (loop (cons letter letters))))))))

(define (read-string count . options)
  (let ((port (%input options)))
    (let loop ((left count) (letters '()))
      (cond ((and (> left 0) (char? (%peek-char port)))
             (loop (- left 1) (cons (%get-char port) letters)))
            ((and (> count 0) (null? letters)) (%get-char port))
            (else (list->string (reverse letters)))))))

(define (%put-char letter port)
  (let ((file (%port-file port)) (code (char->integer letter)))
    (cond ((not file) (%set-port-text! port (cons letter (%port-text port))))
          ((< code 128) (%putc code file))
          (else (%encode letter (lambda (byte) (%putc byte file)))))
    (if #f #f)))

(define (%put-string text port)
  (do ((index 0 (+ index 1))) ((eq? index (string-length text)))
    (%put-char (string-ref text index) port)))

(define write-char
  (case-lambda ((letter port) (%put-char letter (%open-output port)))
               ((letter) (%put-char letter (%output '())))))

(define (newline . port) (%put-char #\newline (%output port)))

(define (write-string text . options)
  (%put-string (if (> (length options) 1) (apply string-copy text (cdr options)) text)
               (%output options)))

(define (flush-output-port . options)
  (let ((port (%output options)))
    (when (and (%port-file port) (not (eq? (%fflush (%port-file port)) 0)))
      (%file-error "cannot write to" port))))

(define (%character-names)
  '((#\alarm . "alarm") (#\backspace . "backspace") (#\delete . "delete") (#\escape . "escape")
    (#\newline . "newline") (#\null . "null") (#\return . "return") (#\space . "space")
    (#\tab . "tab")))

(define (%escapes)
  '((#\newline . #\n) (#\tab . #\t) (#\return . #\r) (#\alarm . #\a) (#\backspace . #\b)
    (#\\ . #\\)))

(define (%put-quoted text quote-mark port)
  (%put-char quote-mark port)
  (do ((index 0 (+ index 1))) ((eq? index (string-length text)))
    (let* ((letter (string-ref text index)) (escape (assq letter (%escapes))))
      (when (or escape (eq? letter quote-mark)) (%put-char #\\ port))
      (%put-char (if escape (cdr escape) letter) port)))
  (%put-char quote-mark port))

(define (%delimiter? letter)
  (case letter
    ((#\( #\) #\" #\; #\| #\space #\newline #\tab #\return #\xc) #t)
    (else (eof-object? letter))))

;; Whether a symbol with this name reads back without bars. It errs on the side of bars.
(define (%plain-name? name)
  (define (digit-at? index)
    (and (< index (string-length name)) (%digit (string-ref name index) 10)))
  (and (> (string-length name) 0)
       (case (string-ref name 0)
         ((#\# #\' #\` #\,) #f)
         ((#\.) (and (> (string-length name) 1) (not (digit-at? 1))))
         ((#\+ #\-) (not (or (digit-at? 1)
                             (and (digit-at? 2) (eq? (string-ref name 1) #\.))
                             (member name '("+inf.0" "-inf.0" "+nan.0" "-nan.0")))))
         (else (not (digit-at? 0))))
       (let loop ((index 0))
         (or (eq? index (string-length name))
             (and (not (%delimiter? (string-ref name index))) (loop (+ index 1)))))))

(define (%print x port readable?)
  (define (put text) (%put-string text port))
  (define (print-list opening items)
    (put opening)
    (do ((rest items (cdr rest)))
        ((not (pair? rest)) (unless (null? rest) (put " . ") (%print rest port readable?)))
      (unless (eq? rest items) (put " "))
      (%print (car rest) port readable?))
    (put ")"))
  (cond ((string? x) (if readable? (%put-quoted x #\" port) (put x)))
        ((symbol? x) (let ((name (symbol->string x)))
                       (if (or (not readable?) (%plain-name? name))
                           (put name)
                           (%put-quoted name #\| port))))
        ((%fixnum? x) (put (%integer->string x 10)))
        ((%flonum? x) (put (%flonum->string x)))
        ((or (pair? x) (null? x)) (print-list "(" x))
        ((vector? x) (print-list "#(" (vector->list x)))
        ((bytevector? x)
         (print-list "#u8(" (%elements bytevector-u8-ref x (bytevector-length x) '())))
        ((char? x)
         (when readable? (put "#\\"))
         (cond ((and readable? (assq x (%character-names))) => (lambda (entry) (put (cdr entry))))
               (else (%put-char x port))))
        ((%record? x) (put "#<") (put (symbol->string (car (%record-type x)))) (put ">"))
        (else (put (cond ((eq? x #t) "#t")
                         ((eq? x #f) "#f")
                         ((procedure? x) "#<procedure>")
                         ((eof-object? x) "#<eof>")
                         ((%values? x) "#<values>")
                         (else "#<unspecified>"))))))

(define (display x . port) (%print x (%output port) #f))
(define (write x . port) (%print x (%output port) #t))
(define (write-simple x . port) (%print x (%output port) #t))
