// The arguments of `clang -cc1` that a remote compile may have, by their spelling.
//
// An argument that loads code, that sets an option of LLVM for the whole process (-mllvm), or that
// makes the back end open a path must never be added. One that is in doubt between the first two
// lists belongs in the second, which costs only some sharing.
#pragma once

namespace ingot::codegen {

// The back end ignores these, so they stay on the client and out of the bitcode's key. So do all
// that start with -W.
inline constexpr char kFrontEndArguments[] = R"(
  -o -main-file-name -resource-dir -disable-free -clear-ast-before-backend -fthinlto-index=
  -D -U -I -include -imacros -iquote -isystem -idirafter -isysroot -iprefix -iwithprefix
  -iwithprefixbefore -iwithsysroot -c-isystem -cxx-isystem -objc-isystem -objcxx-isystem
  -internal-isystem -internal-externc-isystem -nostdsysteminc -nostdinc++ -nobuiltininc -undef
  --embed-dir= --system-header-prefix= --no-system-header-prefix= -source-date-epoch
  -dependency-file -MT -MP -MV -sys-header-deps -fdepfile-entry=
  -fdebug-compilation-dir= -fcoverage-compilation-dir= -fdebug-prefix-map= -fmacro-prefix-map=
  -fcoverage-prefix-map= -ffile-reproducible -fno-file-reproducible
  -fsanitize-ignorelist= -fsanitize-system-ignorelist=
  -w -pedantic -pedantic-errors -ferror-limit -fcolor-diagnostics -fansi-escape-codes
  -fmessage-length= -fno-caret-diagnostics -fcaret-diagnostics-max-lines= -fno-show-column
  -fno-show-source-location -fno-diagnostics-show-option -fno-diagnostics-fixit-info
  -fno-diagnostics-show-line-numbers -fdiagnostics-show-template-tree -fdiagnostics-format
  -fdiagnostics-show-category -fdiagnostics-parseable-fixits -fdiagnostics-print-source-range-info
  -fdiagnostics-show-note-include-stack -fno-elide-type -fno-spell-checking -fshow-overloads=
  -ftabstop -fmacro-backtrace-limit= -ftemplate-backtrace-limit= -fconstexpr-backtrace-limit=
  -ftemplate-depth= -fconstexpr-depth= -fconstexpr-steps= -fbracket-depth= -fbracket-depth
  -foperator-arrow-depth= -fparse-all-comments
)";

inline constexpr char kBackEndArguments[] = R"(
  -triple -x -emit-obj -O -O0 -Ofast -disable-llvm-verifier -discard-value-names
  -target-cpu -tune-cpu -target-feature -target-abi -mfloat-abi -mfpmath -mrelocation-model
  -pic-level -pic-is-pie -mcmodel= -mlarge-data-threshold= -mframe-pointer= -mconstructor-aliases
  -mrelax-all -mrelax-relocations= -mnoexecstack -massembler-fatal-warnings -massembler-no-warn
  -mincremental-linker-compatible -mstackrealign -mstack-alignment= -mstack-probe-size=
  -mno-stack-arg-probe -disable-red-zone -no-implicit-float -mprefer-vector-width=
  -msmall-data-limit -mtls-size= -enable-tlsdesc -mno-tls-direct-seg-refs -mms-bitfields
  -mlong-double-64 -mlong-double-80 -mlong-double-128 -mspeculative-load-hardening
  -mfunction-return= -mindirect-branch-cs-prefix -mskip-rax-setup -mvscale-min= -mvscale-max=
  -msign-return-address= -msign-return-address-key= -mbranch-target-enforce
  -mbranch-protection-pauth-lr -mguarded-control-stack -mthread-model -mno-global-merge
  -mstack-protector-guard= -mstack-protector-guard-reg= -mstack-protector-guard-offset=
  -mstack-protector-guard-symbol= -stack-protector -stack-protector-buffer-size
  -fstack-clash-protection -fcf-protection= -fzero-call-used-regs= -ftrivial-auto-var-init=
  -fpatchable-function-entry= -fpatchable-function-entry-offset= -fsplit-stack -fstack-size-section
  -fwarn-stack-size= -ffunction-sections -fdata-sections -fno-unique-section-names -faddrsig
  -fbinutils-version= -fcommon -fno-common -fno-ident -Qn -Qy -fno-plt -fno-jump-tables
  -fno-use-init-array -fno-use-cxa-atexit -fno-zero-initialized-in-bss -fmerge-all-constants
  -fkeep-static-consts -femit-all-decls -femulated-tls -ftls-model= -fno-verbose-asm
  -fdirect-access-external-data -fno-direct-access-external-data -fsemantic-interposition
  -fhalf-no-semantic-interposition -fvisibility= -fvisibility-inlines-hidden -ftype-visibility=
  -fvisibility-global-new-delete= -function-alignment -falign-loops= -funwind-tables=
  -fdwarf2-cfi-asm -fforce-dwarf-frame -exception-model -exception-model= -fexceptions
  -fcxx-exceptions -fassume-nothrow-exception-dtor

  -vectorize-loops -vectorize-slp -funroll-loops -fno-unroll-loops -floop-interchange
  -fno-loop-interchange -fno-inline -finline-functions -fno-inline-functions -finline-hint-functions
  -fno-optimize-sibling-calls -ffinite-loops -fno-finite-loops -relaxed-aliasing -no-pointer-tbaa
  -no-struct-path-tbaa -fstrict-enums -fstrict-vtable-pointers -fstrict-flex-arrays=
  -fno-strict-return -fno-delete-null-pointer-checks -fno-assume-sane-operator-new -fwrapv
  -fwrapv-pointer -ftrapv -fno-builtin -fno-builtin- -ffreestanding -fcheck-new -fveclib=
  -fextend-variable-liveness= -finstrument-functions -finstrument-functions-after-inlining
  -pg -mfentry -mnop-mcount -mrecord-mcount

  -fmath-errno -ffp-contract= -frounding-math -fno-rounding-math -ffast-math -ffinite-math-only
  -menable-no-infs -menable-no-nans -fapprox-func -funsafe-math-optimizations -fno-signed-zeros
  -mreassociate -freciprocal-math -complex-range= -fcomplex-arithmetic= -fcx-limited-range
  -fdenormal-fp-math= -fdenormal-fp-math-f32= -ffp-exception-behavior= -ffp-eval-method=
  -fprotect-parens -mrecip= -ffloat16-excess-precision= -fbfloat16-excess-precision=

  -debug-info-kind= -debug-info-macro -dwarf-version= -debugger-tuning= -gkey-instructions
  -gpubnames -ggnu-pubnames -gno-column-info -gno-inline-line-tables -gstrict-dwarf -gdwarf64
  -gsimple-template-names= -gtemplate-alias -gomit-unreferenced-methods -gno-structor-decl-linkage-names
  -fno-dwarf-directory-asm -fsplit-dwarf-inlining -fdebug-ranges-base-address
  -fdebug-info-for-profiling -split-dwarf-file -split-dwarf-output --compress-debug-sections=

  -std= -pthread -fgnuc-version= -fdeprecated-macro -fno-implicit-modules -fskip-odr-check-in-gmf
  -fno-signed-char -fchar8_t -fno-char8_t -fwchar-type= -fsigned-wchar -fno-signed-wchar
  -fshort-enums -fpack-struct= -fmax-type-align= -fno-rtti -fno-threadsafe-statics -fconst-strings
  -fsized-deallocation -fno-sized-deallocation -faligned-allocation -fno-aligned-allocation
  -fnew-alignment= -fcoroutines -fblocks -fgnu89-inline -fgnu-keywords -fno-gnu-keywords
  -ftrigraphs -fno-trigraphs -fdigraphs -fno-digraphs -fdollars-in-identifiers
  -fno-dollars-in-identifiers -fno-operator-names -fno-elide-constructors -fno-access-control
  -flax-vector-conversions= -fms-extensions -fdeclspec -fclang-abi-compat= -fenable-matrix
  -fexperimental-library -fopenmp -fopenmp-simd -fopenmp-version= -fno-experimental-relative-c++-abi-vtables
)";

// Like the last, but the output may hold the source's whole path, or a hash of it.
inline constexpr char kPathKeepingArguments[] = R"(
  -fsanitize= -fsanitize-recover= -fsanitize-trap= -fsanitize-merge= -fsanitize-minimal-runtime
  -fsanitize-undefined-strip-path-components= -fsanitize-undefined-ignore-overflow-pattern=
  -fsanitize-debug-trap-reasons= -fsanitize-address-use-after-scope
  -fsanitize-address-use-after-return= -fsanitize-address-globals-dead-stripping
  -fsanitize-address-field-padding= -fsanitize-address-poison-custom-array-cookie
  -fsanitize-address-destructor= -fno-sanitize-address-use-odr-indicator
  -fno-sanitize-memory-param-retval -fsanitize-memory-use-after-dtor
  -fsanitize-memory-track-origins= -fsanitize-cfi-canonical-jump-tables
  -fsanitize-coverage-type= -fsanitize-coverage-indirect-calls -fsanitize-coverage-trace-cmp
  -fsanitize-coverage-trace-div -fsanitize-coverage-trace-gep -fsanitize-coverage-trace-pc
  -fsanitize-coverage-trace-pc-guard -fsanitize-coverage-inline-8bit-counters
  -fsanitize-coverage-inline-bool-flag -fsanitize-coverage-pc-table -fsanitize-coverage-no-prune
  -fsanitize-coverage-stack-depth -fsanitize-coverage-trace-loads -fsanitize-coverage-trace-stores
  -fprofile-instrument= -fprofile-instrument-path= -fprofile-update= -fcoverage-mapping
  -fcoverage-mcdc
  -emit-llvm-bc -flto= -flto-unit -fwhole-program-vtables -fsplit-lto-unit
)";

}  // namespace ingot::codegen
