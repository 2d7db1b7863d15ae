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
#define SIZE   CX
#define FLOOR  R13 // the least for UNTIL
#define WIDE   R14 // the size from which a record takes wide moves
#define UNTIL  R15 // the moves go on until BX has reached this
#define NEXT   R15 // in its place, for a long record

// LOCATE turns the address in RECORD, 13 bits of page and 51 of offset, into a pointer.
#define LOCATE \
	MOVQ RECORD, AX;     \
	SHRQ $51, AX;        \
	LEAQ (AX)(AX*2), AX; \
	SHLQ $13, RECORD;    \
	SHRQ $13, RECORD;    \
	ADDQ (PAGES)(AX*8), RECORD

// MOVE copies width bytes at offset BX, or at DX if that is less, and advances BX.
#define MOVE(move, register, width) \
	MOVQ    BX, AX;                   \
	CMPQ    BX, DX;                   \
	CMOVQGT DX, AX;                   \
	move    (RECORD)(AX*1), register; \
	move    register, (OUT)(AX*1);    \
	ADDQ    $width, BX

// func gather(dst []byte, pairs []radix.Pair, most int, pages [][]byte, fixed, span int) (size, count int)
TEXT ·gather(SB), NOSPLIT, $0-112
	MOVQ dst_base+0(FP), OUT
	MOVQ dst_len+8(FP), ROOM
	MOVQ pairs_base+24(FP), PAIR
	MOVQ pairs_len+32(FP), LAST
	SUBQ $const_ahead, LAST
	MOVQ pages_base+56(FP), PAGES
	XORL COUNT, COUNT
	MOVQ ·wideFrom(SB), WIDE
	MOVQ fixed+80(FP), SIZE
	XORL FLOOR, FLOOR
	TESTQ SIZE, SIZE
	JNZ  more

	// Short entries all take as many moves as one of half more than the usual size. The
	// processor then knows where the loop ends, which saves more than the moves cost.
	MOVQ span+88(FP), AX
	CMPQ AX, $128
	JGT  more
	LEAQ (AX)(AX*2), FLOOR
	SARQ $1, FLOOR
	JMP  more

record:
	CMPQ COUNT, LAST
	JGE  load
	MOVQ (const_ahead*16+8)(PAIR), RECORD
	LOCATE
	MOVQ span+88(FP), AX
	PREFETCHT0 (RECORD)

line:
	PREFETCHT0 (RECORD)(AX*1)
	SUBQ $64, AX
	JGT  line
	CMPQ fixed+80(FP), $0
	JNE  load

	// The header of the entry halfway there has arrived, and says where it really ends.
	MOVQ   (const_ahead*8+8)(PAIR), RECORD
	LOCATE
	MOVL   (RECORD), AX
	BSWAPL AX
	PREFETCHT0 (const_sparkHeader-1)(RECORD)(AX*1)

load:
	MOVQ   8(PAIR), RECORD
	LOCATE
	MOVQ   fixed+80(FP), SIZE
	TESTQ  SIZE, SIZE
	JNZ    sized
	MOVL   (RECORD), SIZE
	BSWAPL SIZE
	ADDQ   $const_sparkHeader, SIZE

sized:
	SUBQ SIZE, ROOM
	JLT  done

	// A record has at least 16 bytes. No move goes past its end, so the last ones overlap.
	MOVQ    SIZE, UNTIL
	CMPQ    UNTIL, FLOOR
	CMOVQLT FLOOR, UNTIL
	XORL    BX, BX
	CMPQ    SIZE, WIDE
	JCC     wide
	LEAQ    -16(SIZE), DX

narrow:
	MOVE(MOVUPS, X0, 16)
	MOVE(MOVUPS, X0, 16)
	CMPQ BX, UNTIL
	JLT  narrow
	JMP  copied

wide:
	LEAQ -32(SIZE), DX
	CMPQ SIZE, $const_longRecord
	JGT  long

wider:
	MOVE(VMOVDQU, Y0, 32)
	CMPQ BX, UNTIL
	JLT  wider
	VZEROUPPER
	JMP  copied

	// Only the start of a long record has been prefetched. So each line that is copied asks for
	// the same line of the next record, which NEXT points to if there is one.
long:
	MOVQ  RECORD, NEXT
	LEAQ  (const_ahead-1)(LAST), AX
	CMPQ  COUNT, AX
	JGE   longer
	MOVQ  24(PAIR), RECORD
	LOCATE
	XCHGQ RECORD, NEXT

longer:
	PREFETCHT0 (NEXT)(BX*1)
	MOVE(VMOVDQU, Y0, 32)
	MOVE(VMOVDQU, Y0, 32)
	CMPQ BX, SIZE
	JLT  longer
	VZEROUPPER

copied:
	ADDQ   SIZE, OUT
	ADDQ   $16, PAIR
	INCQ   COUNT

more:
	CMPQ COUNT, most+48(FP)
	JLT  record

done:
	SUBQ dst_base+0(FP), OUT
	MOVQ OUT, size+96(FP)
	MOVQ COUNT, count+104(FP)
	RET
