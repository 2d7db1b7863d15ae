//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// func scatterPairs(dst, src []Pair, next *[1024]int, shift, mask uint64)
TEXT ·scatterPairs(SB), NOSPLIT, $0-72
	MOVQ dst_base+0(FP), DI
	MOVQ src_base+24(FP), SI
	MOVQ src_len+32(FP), DX
	MOVQ next+48(FP), R8
	MOVQ shift+56(FP), CX
	MOVQ mask+64(FP), R9
	JMP  more

pair:
	MOVQ   (SI), AX
	MOVUPS (SI), X0
	ADDQ   $16, SI
	SHRQ   CX, AX
	ANDQ   R9, AX
	MOVQ   (R8)(AX*8), BX
	LEAQ   1(BX), R10
	MOVQ   R10, (R8)(AX*8)
	SHLQ   $4, BX
	MOVUPS X0, (DI)(BX*1)
	PREFETCHT1 64(DI)(BX*1)

more:
	DECQ DX
	JGE  pair
	RET

// func scatterWords(dst, src []uint64, next *[4096]int, shift uint64)
TEXT ·scatterWords(SB), NOSPLIT, $0-64
	MOVQ dst_base+0(FP), DI
	MOVQ src_base+24(FP), SI
	MOVQ src_len+32(FP), DX
	MOVQ next+48(FP), R8
	MOVQ shift+56(FP), CX
	JMP  more

word:
	MOVQ (SI), R9
	ADDQ $8, SI
	MOVQ R9, AX
	SHRQ CX, AX
	ANDQ $const_packedMask, AX
	MOVQ (R8)(AX*8), BX
	LEAQ 1(BX), R10
	MOVQ R10, (R8)(AX*8)
	MOVQ R9, (DI)(BX*8)
	PREFETCHT1 64(DI)(BX*8)

more:
	DECQ DX
	JGE  word
	RET
