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

// func scatterLeaf(dst, src []Pair, t counters, shift, mask uint64) (counts uint16)
TEXT ·scatterLeaf(SB), NOSPLIT, $0-90
	MOVQ dst_base+0(FP), DI
	MOVQ src_base+24(FP), SI
	MOVQ src_len+32(FP), DX
	SHLQ $4, DX
	ADDQ SI, DX                // the end of src
	MOVQ t_base+48(FP), R8
	MOVQ t_len+56(FP), R10
	ADDQ R8, R10               // the end of t
	MOVQ shift+72(FP), CX
	MOVQ mask+80(FP), R9
	PXOR X1, X1                // the sum so far, in every lane
	PXOR X2, X2                // the counts, ored together
	MOVQ R8, BX

clear:
	MOVUPS X1, (BX)
	ADDQ   $const_counterBlock, BX
	CMPQ   BX, R10
	JCS    clear
	MOVQ   SI, BX
	JMP    moreToCount

count:
	MOVQ (BX), AX
	ADDQ $16, BX
	SHRQ CX, AX
	ANDQ R9, AX
	INCW (R8)(AX*2)

moreToCount:
	CMPQ BX, DX
	JCS  count
	MOVQ R8, BX

	// Turn eight counts into the ends of their buckets.
sum:
	MOVUPS  (BX), X0
	POR     X0, X2
	MOVO    X0, X3
	PSLLO   $2, X3
	PADDW   X3, X0
	MOVO    X0, X3
	PSLLO   $4, X3
	PADDW   X3, X0
	MOVO    X0, X3
	PSLLO   $8, X3
	PADDW   X3, X0
	PSHUFHW $0xff, X0, X3
	PSHUFL  $0xff, X3, X3
	PADDW   X1, X0
	PADDW   X3, X1
	MOVUPS  X0, (BX)
	ADDQ    $const_counterBlock, BX
	CMPQ    BX, R10
	JCS     sum
	JMP     moreToMove

	// Fill each bucket from its end, with the last pair first.
move:
	SUBQ    $16, DX
	MOVQ    (DX), AX
	MOVUPS  (DX), X0
	SHRQ    CX, AX
	ANDQ    R9, AX
	MOVWLZX (R8)(AX*2), BX
	DECL    BX
	MOVW    BX, (R8)(AX*2)
	ADDL    BX, BX
	MOVUPS  X0, (DI)(BX*8)

moreToMove:
	CMPQ SI, DX
	JCS  move

	PSHUFL $0x4e, X2, X3
	POR    X3, X2
	MOVQ   X2, AX
	MOVQ   AX, BX
	SHRQ   $32, BX
	ORL    BX, AX
	MOVL   AX, BX
	SHRL   $16, BX
	ORL    BX, AX
	MOVW   AX, counts+88(FP)
	RET
