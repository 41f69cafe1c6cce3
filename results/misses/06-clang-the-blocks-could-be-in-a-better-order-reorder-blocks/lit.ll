; RUN: llc < %s | FileCheck %s --implicit-check-not='{{^[[:blank:]]+}}j{{[[:space:]]}}'

; CHECK-LABEL: a:

target datalayout = "e-m:e-p:32:32-i64:64-n32-S128"
target triple = "riscv32-unknown-unknown"

; Function Attrs: nofree norecurse nosync nounwind optsize memory(argmem: read)
define dso_local noundef ptr @a(ptr noalias noundef readonly captures(ret: address, provenance) %0, ptr noalias noundef readonly captures(none) %1) local_unnamed_addr #0 {
  %3 = load i32, ptr %0, align 4, !tbaa !6
  %4 = icmp eq i32 %3, 0
  br i1 %4, label %23, label %5

5:                                                ; preds = %2
  %6 = load i32, ptr %1, align 4, !tbaa !6
  %7 = icmp eq i32 %6, 0
  br label %8

8:                                                ; preds = %5, %19
  %9 = phi i32 [ %3, %5 ], [ %21, %19 ]
  %10 = phi ptr [ %0, %5 ], [ %20, %19 ]
  br i1 %7, label %23, label %15

11:                                               ; preds = %15
  %12 = getelementptr inbounds nuw i8, ptr %17, i32 4
  %13 = load i32, ptr %12, align 4, !tbaa !6
  %14 = icmp eq i32 %13, 0
  br i1 %14, label %23, label %15, !llvm.loop !10

15:                                               ; preds = %8, %11
  %16 = phi i32 [ %13, %11 ], [ %6, %8 ]
  %17 = phi ptr [ %12, %11 ], [ %1, %8 ]
  %18 = icmp eq i32 %9, %16
  br i1 %18, label %11, label %19

19:                                               ; preds = %15
  %20 = getelementptr inbounds nuw i8, ptr %10, i32 4
  %21 = load i32, ptr %20, align 4, !tbaa !6
  %22 = icmp eq i32 %21, 0
  br i1 %22, label %23, label %8, !llvm.loop !12

23:                                               ; preds = %19, %8, %11, %2
  %24 = phi ptr [ null, %2 ], [ %10, %11 ], [ null, %19 ], [ %0, %8 ]
  ret ptr %24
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
!12 = distinct !{!12, !11}
