/* { dg-do compile } */
/* { dg-options "-march=rv32imac -mabi=ilp32 -ffreestanding -Os" } */

void g (void);

void f (unsigned a)
{
  if (255u >= a)
    g ();
}

/* { dg-final { scan-assembler-not {\tli\M\s} } } */
