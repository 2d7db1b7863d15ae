//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// func playUsual(m *Merge) (outcome int)
//
// DI is m, SI the key, R9 its length, R10 the base, and DX the offset. AX and BX are the high and
// low words of the winner so far. It reads at most codedBytes of a key.
TEXT ·playUsual(SB), NOSPLIT, $0-16
	CMPB ·hasAVX2(SB), $0
	JEQ  inGo
	MOVQ m+0(FP), DI
	MOVQ Merge_current(DI), R8
	MOVQ head_key(R8), SI
	MOVQ (head_key+8)(R8), R9
	MOVQ Merge_usualOffset(DI), DX
	LEAQ Merge_base(DI), R10
	CMPQ R9, $const_columnBytes
	JLT  earlier
	CMPQ R9, DX
	JLE  earlier
	CMPQ Merge_baseLength(DI), DX
	JLT  earlier

	// Compare the bytes before the offset, from their end: by 32, with the first 32 last.
	MOVQ    DX, CX
	SUBQ    $32, CX
	JLT     fewShared
	VMOVDQU (SI), Y0
	VPXOR   (R10), Y0, Y0

vectors:
	VMOVDQU (SI)(CX*1), Y1
	VPXOR   (R10)(CX*1), Y1, Y1
	VPOR    Y1, Y0, Y0
	SUBQ    $32, CX
	JGT     vectors
	VPTEST  Y0, Y0
	VZEROUPPER
	JNE     earlier

shared:
	// As columnAt: AX is the column, and CX how many bytes it lacks.
	LEAQ    -8(R9), R11
	CMPQ    DX, R11
	CMOVQLT DX, R11
	MOVQ    (SI)(R11*1), AX
	MOVQ    DX, CX
	SUBQ    R11, CX
	MOVL    $8, BX
	SUBL    CX, BX
	SHLL    $3, CX
	BSWAPQ  AX
	SHLQ    CX, AX
	MOVQ    Merge_direction(DI), R11
	XORQ    R11, AX
	MOVQ    (R10)(DX*1), CX
	BSWAPQ  CX
	XORQ    R11, CX
	CMPQ    AX, CX
	JLS     notAbove

	// As direction.code, with the input.
	XORL    R11, BX
	MOVWLZX BX, BX
	SHLQ    $32, BX
	MOVL    (Merge_winner+code_low)(DI), CX
	ORQ     CX, BX
	MOVQ    AX, R11
	SHLQ    $48, R11
	ORQ     R11, BX
	SHRQ    $16, AX
	MOVL    $const_codedBytes, R11
	SUBL    DX, R11
	SHLQ    $48, R11
	ORQ     R11, AX

	// Most inputs keep their records side by side, and the processor cannot follow many at once.
	// So ask for as many bytes as the key has, up to 512, some records past its end.
	LEAQ    512(SI)(R9*1), SI
	MOVL    $512, R11
	CMPQ    R9, R11
	CMOVQGT R11, R9

ahead:
	PREFETCHT0 (SI)(R9*1)
	SUBQ       $64, R9
	JGT        ahead

	// As climb: CX is the position, and R8 and R9 are its loser.
	MOVQ Merge_losers(DI), SI
	ADDQ (Merge_losers+8)(DI), CX
	SHRQ $1, CX
	JEQ  won

match:
	LEAQ    (CX)(CX*1), DX
	MOVQ    code_high(SI)(DX*8), R8
	MOVQ    code_low(SI)(DX*8), R9
	MOVQ    R9, R11
	XORQ    BX, R11
	SHRQ    $32, R11
	MOVQ    R8, R12
	XORQ    AX, R12
	ORQ     R11, R12
	JEQ     halt
	MOVQ    R8, R11
	CMPQ    R9, BX
	SBBQ    AX, R11
	MOVQ    R8, R11
	MOVQ    R9, R12
	CMOVQCS AX, R11
	CMOVQCS BX, R12
	CMOVQCS R8, AX
	CMOVQCS R9, BX
	MOVQ    R11, code_high(SI)(DX*8)
	MOVQ    R12, code_low(SI)(DX*8)
	SHRQ    $1, CX
	JNE     match

won:
	// The collector need not see this store: both pointers are into m.heads, which m keeps alive.
	MOVL   BX, R8
	IMUL3Q $head__size, R8, R8
	ADDQ   Merge_heads(DI), R8
	MOVQ   R8, Merge_current(DI)

	// As rebaseTail.
	MOVQ  (head_key+8)(R8), R9
	LEAQ  -const_tailBytes(R9), DX
	CMPQ  DX, $(const_codedBytes-const_tailBytes)
	JHI   halt
	MOVQ  AX, R11
	SHRQ  $48, R11
	ADDQ  DX, R11
	CMPQ  R11, $const_codedBytes
	JGT   halt
	MOVQ  head_key(R8), SI
	MOVOU (SI)(DX*1), X0
	MOVOU 16(SI)(DX*1), X1
	MOVOU X0, (R10)(DX*1)
	MOVOU X1, 16(R10)(DX*1)
	MOVQ  $0, (R10)(R9*1)
	MOVQ  R9, Merge_baseLength(DI)
	MOVQ  $(const_played-const_halted), CX

halt:
	MOVQ AX, (Merge_winner+code_high)(DI)
	MOVQ BX, (Merge_winner+code_low)(DI)
	ADDQ $const_halted, CX
	MOVQ CX, outcome+8(FP)
	RET

fewShared:
	// The offset is that of a column, so whole words lie before it.
	MOVQ DX, CX

words:
	SUBQ $8, CX
	JLT  shared
	MOVQ (SI)(CX*1), AX
	CMPQ AX, (R10)(CX*1)
	JEQ  words

earlier:
	MOVQ $const_differsEarlier, outcome+8(FP)
	RET

notAbove:
	MOVQ $const_doesNotRise, outcome+8(FP)
	RET

inGo:
	JMP ·playUsualInGo(SB)
