// Takes a module from the stage `source` to `first_order`. Closures are refused.
#include "absl/strings/str_cat.h"
#include "pipeline/passes/passes.h"

namespace ingot::passes {

absl::Status ConvertClosures(ir::Module& module, ModuleContext&) {
  for (const ir::TypeId type : module.types.ids()) {
    const ir::TypeKind kind = module.types.kind(type);
    if (kind == ir::TypeKind::kClosure || kind == ir::TypeKind::kCaptures) {
      return absl::UnimplementedError(
          absl::StrCat("closures cannot be compiled, and the module has the type ",
                       module.types.Describe(type)));
    }
  }
  return absl::OkStatus();
}

}  // namespace ingot::passes
