; RUN: llc < %s | FileCheck %s --implicit-check-not='{{^[[:blank:]]+}}j{{[[:space:]]}}'

; CHECK-LABEL: a:

target datalayout = "e-m:e-p:32:32-i64:64-n32-S128"
target triple = "riscv32-unknown-unknown"

; Function Attrs: nofree norecurse nosync nounwind optsize memory(argmem: readwrite)
define dso_local ptr @a(ptr noalias noundef writeonly captures(ret: address, provenance) %0, ptr noalias noundef readonly captures(none) %1, i32 noundef %2, i32 noundef %3) local_unnamed_addr #0 {
  %5 = trunc i32 %2 to i8
  br label %6

6:                                                ; preds = %11, %4
  %7 = phi i32 [ %3, %4 ], [ %12, %11 ]
  %8 = phi ptr [ %0, %4 ], [ %15, %11 ]
  %9 = phi ptr [ %1, %4 ], [ %13, %11 ]
  %10 = icmp eq i32 %7, 0
  br i1 %10, label %17, label %11

11:                                               ; preds = %6
  %12 = add i32 %7, -1
  %13 = getelementptr inbounds nuw i8, ptr %9, i32 1
  %14 = load i8, ptr %9, align 1, !tbaa !10
  %15 = getelementptr inbounds nuw i8, ptr %8, i32 1
  store i8 %14, ptr %8, align 1, !tbaa !10
  %16 = icmp eq i8 %14, %5
  br i1 %16, label %17, label %6, !llvm.loop !11

17:                                               ; preds = %11, %6
  %18 = phi ptr [ null, %6 ], [ %15, %11 ]
  ret ptr %18
}

attributes #0 = { nofree norecurse nosync nounwind optsize memory(argmem: readwrite) "no-builtins" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="generic-rv32" "target-features"="+32bit,+a,+c,+i,+m,+relax,+zaamo,+zalrsc,+zca,+zmmul" }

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
!11 = distinct !{!11, !12}
!12 = !{!"llvm.loop.mustprogress"}
