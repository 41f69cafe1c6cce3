; RUN: llc < %s | not FileCheck %s

; This code must not come out.
; CHECK: mv a6, a3
; CHECK: mv a7, a2
; CHECK: mv a4, a1
; CHECK: mv a3, a0
; CHECK: lbu a0, 0(a0)
; CHECK: addi a1, a3, 1
; CHECK: sub a2, a0, a4
; CHECK: sub a0, a4, a0
; CHECK: srai a2, a2, 8
; CHECK: srai a0, a0, 8
; CHECK: sub a5, a2, a0
; CHECK: or t0, a0, a7
; CHECK: and a0, a5, a6
; CHECK: or a0, a0, a3
; CHECK: or a2, t0, a2
; CHECK: mv a5, a7
; CHECK: tail g

target datalayout = "e-m:e-p:32:32-i64:64-n32-S128"
target triple = "riscv32-unknown-unknown"

; Function Attrs: nounwind optsize
define dso_local void @f(i32 noundef %0, i32 noundef %1, i32 noundef %2, i32 noundef %3) local_unnamed_addr #0 {
  %5 = inttoptr i32 %0 to ptr
  %6 = load i8, ptr %5, align 1, !tbaa !10
  %7 = zext i8 %6 to i32
  %8 = sub i32 %7, %1
  %9 = ashr i32 %8, 8
  %10 = sub i32 %1, %7
  %11 = ashr i32 %10, 8
  %12 = sub nsw i32 %9, %11
  %13 = and i32 %12, %3
  %14 = or i32 %13, %0
  %15 = add i32 %0, 1
  %16 = or i32 %11, %2
  %17 = or i32 %16, %9
  tail call void @g(i32 noundef %14, i32 noundef %15, i32 noundef %17, i32 noundef %0, i32 noundef %1, i32 noundef %2, i32 noundef %3) #2
  ret void
}

; Function Attrs: optsize
declare dso_local void @g(i32 noundef, i32 noundef, i32 noundef, i32 noundef, i32 noundef, i32 noundef, i32 noundef) local_unnamed_addr #1

attributes #0 = { nounwind optsize "no-builtins" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="generic-rv32" "target-features"="+32bit,+a,+c,+i,+m,+relax,+zaamo,+zalrsc,+zca,+zmmul" }
attributes #1 = { optsize "no-builtins" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="generic-rv32" "target-features"="+32bit,+a,+c,+i,+m,+relax,+zaamo,+zalrsc,+zca,+zmmul" }
attributes #2 = { nobuiltin nounwind optsize "no-builtins" }

!llvm.module.flags = !{!0, !1, !2, !4}
!llvm.ident = !{!5}
!llvm.errno.tbaa = !{!6}

!0 = !{i32 1, !"wchar_size", i32 4}
!1 = !{i32 1, !"target-abi", !"ilp32"}
!2 = !{i32 6, !"riscv-isa", !3}
!3 = !{!"rv32i2p1_m2p0_a2p1_c2p0_zmmul1p0_zaamo1p0_zalrsc1p0_zca1p0"}
!4 = !{i32 8, !"SmallDataLimit", i32 0}
!5 = !{!"Debian clang version 22.1.8 (1~deb12u1)"}
!6 = !{!7, !7, i64 0}
!7 = !{!"int", !8, i64 0}
!8 = !{!"omnipotent char", !9, i64 0}
!9 = !{!"Simple C/C++ TBAA"}
!10 = !{!8, !8, i64 0}
