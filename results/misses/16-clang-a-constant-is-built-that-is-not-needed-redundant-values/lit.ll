; RUN: llc < %s | FileCheck %s --implicit-check-not='{{^[[:blank:]]+}}li{{[[:space:]]}}'

; CHECK-LABEL: a:
; CHECK-COUNT-3: {{^[[:blank:]]+}}li{{[[:space:]]}}

target datalayout = "e-m:e-p:32:32-i64:64-n32-S128"
target triple = "riscv32-unknown-unknown"

; Function Attrs: nofree norecurse nosync nounwind optsize memory(argmem: read)
define dso_local i32 @a(ptr noundef readonly captures(none) %0, ptr noundef readnone captures(address_is_null) %1, i32 noundef %2) local_unnamed_addr #0 {
  %4 = load i32, ptr %0, align 4, !tbaa !6
  %5 = icmp ne i32 %2, 0
  %6 = icmp ult i32 %4, 4
  %7 = select i1 %5, i1 %6, i1 false
  br i1 %7, label %8, label %19

8:                                                ; preds = %3
  %9 = icmp eq ptr %1, null
  %10 = zext i1 %9 to i32
  br label %11

11:                                               ; preds = %8, %11
  %12 = phi i32 [ 0, %8 ], [ %15, %11 ]
  %13 = phi i32 [ %4, %8 ], [ %14, %11 ]
  %14 = add nuw nsw i32 %13, %10
  %15 = add nuw i32 %12, 1
  %16 = icmp ult i32 %15, %2
  %17 = icmp samesign ult i32 %14, 4
  %18 = select i1 %16, i1 %17, i1 false
  br i1 %18, label %11, label %19, !llvm.loop !10

19:                                               ; preds = %11, %3
  %20 = phi i32 [ 0, %3 ], [ %15, %11 ]
  ret i32 %20
}

attributes #0 = { nofree norecurse nosync nounwind optsize memory(argmem: read) "no-builtins" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="generic-rv32" "target-features"="+32bit,+a,+c,+i,+m,+relax,+zaamo,+zalrsc,+zca,+zmmul" }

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
!10 = distinct !{!10, !11}
!11 = !{!"llvm.loop.mustprogress"}
