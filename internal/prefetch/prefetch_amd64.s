//go:build !purego

#include "textflag.h"

// func Records(starts []*byte, lines int)
TEXT ·Records(SB), NOSPLIT, $0-32
	MOVQ starts_base+0(FP), SI
	MOVQ starts_len+8(FP), CX
	MOVQ lines+24(FP), DX
	JMP  more

record:
	MOVQ (SI), AX
	ADDQ $8, SI
	MOVQ DX, BX

line:
	PREFETCHT0 (AX)
	ADDQ $64, AX
	DECQ BX
	JGT  line

more:
	DECQ CX
	JGE  record
	RET
