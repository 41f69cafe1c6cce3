// The least of llc: `driver TRIPLE CPU FEATURES INPUT OUTPUT`, for the back end that BACK_END names.

#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <stdio.h>

#define JOINED(back_end, part) LLVMInitialize##back_end##part()
#define INITIALIZE(back_end, part) JOINED(back_end, part)

int main(int count, char** words) {
  if (count != 6) return 2;
  INITIALIZE(BACK_END, TargetInfo);
  INITIALIZE(BACK_END, Target);
  INITIALIZE(BACK_END, TargetMC);
  INITIALIZE(BACK_END, AsmPrinter);
  char* error = NULL;
  LLVMTargetRef target;
  LLVMMemoryBufferRef text;
  LLVMModuleRef module;
  if (!LLVMGetTargetFromTriple(words[1], &target, &error) &&
      !LLVMCreateMemoryBufferWithContentsOfFile(words[4], &text, &error) &&
      !LLVMParseIRInContext(LLVMContextCreate(), text, &module, &error)) {
    LLVMTargetMachineRef machine = LLVMCreateTargetMachine(
        target, words[1], words[2], words[3], LLVMCodeGenLevelDefault, LLVMRelocStatic, LLVMCodeModelDefault);
    LLVMSetTarget(module, words[1]);
    if (!LLVMTargetMachineEmitToFile(machine, module, words[5], LLVMAssemblyFile, &error)) return 0;
  }
  fprintf(stderr, "%s\n", error);
  return 1;
}
