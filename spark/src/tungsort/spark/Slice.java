package tungsort.spark;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.fs.Path;

/**
 * The lines of a file that start at or after one offset and before another. A compressed file
 * cannot be entered in the middle, so its slice is always all of it.
 */
record Slice(Path file, long start, long end, boolean compressed) implements Serializable {
  private static final int USUAL_COMPRESSION = 4;

  /** Returns the size of the text, which for a compressed file is a guess. */
  long size() {
    return (end - start) * (compressed ? USUAL_COMPRESSION : 1);
  }

  /**
   * Cuts large files and gathers small ones into pieces of about the given size. The pieces, and the
   * slices of each, keep the order of the input.
   */
  static List<List<Slice>> group(List<Slice> files, long pieceSize) {
    List<List<Slice>> pieces = new ArrayList<>();
    long room = 0;
    for (Slice file : files) {
      if (file.end == 0 && !file.compressed) {
        continue; // a compressed file of no bytes may be one that was cut, which its codec must judge
      }
      long start = file.start;
      do {
        if (room <= 0 || file.compressed && file.size() > 2 * room) {
          pieces.add(new ArrayList<>());
          room = pieceSize;
        }
        Slice slice = file.compressed ? file : new Slice(file.file, start, Math.min(file.end, start + room), false);
        pieces.get(pieces.size() - 1).add(slice);
        start = slice.end;
        room -= slice.size();
      } while (start < file.end);
    }
    return pieces;
  }
}
