//go:build !purego

#include "textflag.h"

// Each byte's distance from the end of its stride: 64 down to 1.
DATA weights<>+0(SB)/8, $0x393a3b3c3d3e3f40
DATA weights<>+8(SB)/8, $0x3132333435363738
DATA weights<>+16(SB)/8, $0x292a2b2c2d2e2f30
DATA weights<>+24(SB)/8, $0x2122232425262728
DATA weights<>+32(SB)/8, $0x191a1b1c1d1e1f20
DATA weights<>+40(SB)/8, $0x1112131415161718
DATA weights<>+48(SB)/8, $0x090a0b0c0d0e0f10
DATA weights<>+56(SB)/8, $0x0102030405060708
GLOBL weights<>(SB), RODATA|NOPTR, $64

// TOTAL adds the eight 32-bit lanes of y into the lowest lane of x, its low half.
#define TOTAL(y, x) \
	VEXTRACTI128 $1, y, X3; \
	VPADDD       X3, x, x;  \
	VPSHUFD      $0x4e, x, X3; \
	VPADDD       X3, x, x;  \
	VPSHUFD      $0xb1, x, X3; \
	VPADDD       X3, x, x

// func sumsAVX2(p []byte) (plain, weighted uint32)
TEXT ·sumsAVX2(SB), NOSPLIT, $0-32
	MOVQ     p_base+0(FP), SI
	MOVQ     p_len+8(FP), CX
	VPXOR    Y0, Y0, Y0           // the bytes so far
	VPXOR    Y1, Y1, Y1           // the bytes, weighted within their strides
	VPXOR    Y2, Y2, Y2           // Y0 as it was before each stride
	VPXOR    Y7, Y7, Y7
	VMOVDQU  weights<>+0(SB), Y8
	VMOVDQU  weights<>+32(SB), Y9
	VPCMPEQW Y10, Y10, Y10
	VPSRLW   $15, Y10, Y10        // 1 in each 16-bit lane

loop:
	VMOVDQU    (SI), Y3
	VMOVDQU    32(SI), Y4
	VPADDD     Y0, Y2, Y2
	VPSADBW    Y7, Y3, Y5
	VPSADBW    Y7, Y4, Y6
	VPMADDUBSW Y8, Y3, Y3         // at most 255 × (64 + 63), so it never saturates
	VPMADDUBSW Y9, Y4, Y4
	VPMADDWD   Y10, Y3, Y3
	VPMADDWD   Y10, Y4, Y4
	VPADDD     Y5, Y6, Y5
	VPADDD     Y3, Y4, Y3
	VPADDD     Y5, Y0, Y0
	VPADDD     Y3, Y1, Y1
	ADDQ       $64, SI
	SUBQ       $64, CX
	JGT        loop

	VPSLLD $6, Y2, Y2
	VPADDD Y2, Y1, Y1
	TOTAL(Y0, X0)
	TOTAL(Y1, X1)
	VMOVD  X0, AX
	VMOVD  X1, BX
	VZEROUPPER
	MOVL   AX, plain+24(FP)
	MOVL   BX, weighted+28(FP)
	RET
