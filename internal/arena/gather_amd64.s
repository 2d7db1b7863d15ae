//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define OUT    DI  // the next byte to write
#define ROOM   R8  // bytes left in dst
#define PAIR   R9
#define COUNT  R10
#define PAGES  R11
#define LAST   R12 // the first count with no pair to prefetch
#define RECORD SI

// LOCATE turns the address in RECORD, 13 bits of page and 51 of offset, into a pointer.
#define LOCATE \
	MOVQ RECORD, AX;     \
	SHRQ $51, AX;        \
	LEAQ (AX)(AX*2), AX; \
	SHLQ $13, RECORD;    \
	SHRQ $13, RECORD;    \
	ADDQ (PAGES)(AX*8), RECORD

// func gather(dst []byte, pairs []radix.Pair, most int, pages [][]byte, span int) (size, count int)
TEXT ·gather(SB), NOSPLIT, $0-104
	MOVQ dst_base+0(FP), OUT
	MOVQ dst_len+8(FP), ROOM
	MOVQ pairs_base+24(FP), PAIR
	MOVQ pairs_len+32(FP), LAST
	SUBQ $const_ahead, LAST
	MOVQ pages_base+56(FP), PAGES
	XORL COUNT, COUNT
	JMP  more

record:
	CMPQ COUNT, LAST
	JGE  load
	MOVQ (const_ahead*16+8)(PAIR), RECORD
	LOCATE
	MOVQ span+80(FP), AX
	PREFETCHT0 (RECORD)

line:
	PREFETCHT0 (RECORD)(AX*1)
	SUBQ $64, AX
	JGT  line

load:
	MOVQ   8(PAIR), RECORD
	LOCATE
	MOVL   (RECORD), DX
	MOVL   DX, CX
	BSWAPL CX
	LEAQ   const_entryHeader(CX), R13
	SUBQ   R13, ROOM
	JLT    done
	MOVL   DX, (OUT)
	MOVQ   (PAIR), AX
	BSWAPQ AX
	MOVQ   AX, 4(OUT)

	// Copy CX bytes from 4(RECORD) to 12(OUT). The last move overlaps the one before.
	CMPQ CX, $16
	JLT  short
	SUBQ $16, CX
	XORL BX, BX

copy:
	MOVUPS 4(RECORD)(BX*1), X0
	MOVUPS X0, 12(OUT)(BX*1)
	ADDQ   $16, BX
	CMPQ   BX, CX
	JLT    copy
	MOVUPS 4(RECORD)(CX*1), X0
	MOVUPS X0, 12(OUT)(CX*1)

copied:
	ADDQ R13, OUT
	ADDQ $16, PAIR
	INCQ COUNT

more:
	CMPQ COUNT, most+48(FP)
	JLT  record

done:
	SUBQ dst_base+0(FP), OUT
	MOVQ OUT, size+88(FP)
	MOVQ COUNT, count+96(FP)
	RET

short:
	CMPQ CX, $8
	JLT  shortest
	MOVQ 4(RECORD), AX
	MOVQ -4(RECORD)(CX*1), BX
	MOVQ AX, 12(OUT)
	MOVQ BX, 4(OUT)(CX*1)
	JMP  copied

shortest:
	MOVL 4(RECORD), AX
	MOVL (RECORD)(CX*1), BX
	MOVL AX, 12(OUT)
	MOVL BX, 8(OUT)(CX*1)
	JMP  copied
