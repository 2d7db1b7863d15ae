package tungsort.spark;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.Path;

/**
 * Reads the lines of some slices as bytes, without their newlines. Only LF or the end of a file ends
 * a line. Hadoop's reader would also end one at CR, and drop a byte order mark.
 */
final class LineReader implements Iterator<byte[]>, AutoCloseable {
  private final Iterator<Slice> slices;
  private final Configuration conf;
  private final byte[] buffer;

  private Path file;
  private FSDataInputStream in;
  private long bufferOffset; // in the file
  private int position;
  private int limit;
  private long end; // of the current slice

  LineReader(List<Slice> slices, Configuration conf, int bufferSize) {
    this.slices = slices.iterator();
    this.conf = conf;
    buffer = new byte[bufferSize];
  }

  @Override
  public boolean hasNext() {
    try {
      while (bufferOffset + position >= end) {
        if (!slices.hasNext()) {
          return false;
        }
        enter(slices.next());
      }
      if (!fill()) {
        throw new IOException(file + " has shrunk since the job started");
      }
      return true;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public byte[] next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    int start = position;
    if (passNewline()) {
      return Arrays.copyOfRange(buffer, start, position - 1);
    }
    try {
      return finishLongLine(start);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public void close() {
    try {
      if (in != null) {
        in.close();
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Moves to the first line of a slice, or past the slice if no line starts in it. */
  void enter(Slice slice) throws IOException {
    if (!slice.file().equals(file)) {
      close();
      file = slice.file();
      in = file.getFileSystem(conf).open(file);
    }
    end = slice.end();
    // A line starts at the slice's first byte only if a newline comes just before.
    bufferOffset = Math.max(0, slice.start() - 1);
    position = limit = 0;
    in.seek(bufferOffset);
    boolean atLine = slice.start() == 0;
    while (!atLine && bufferOffset + position < end && fill()) {
      atLine = passNewline();
    }
  }

  private byte[] finishLongLine(int start) throws IOException {
    ByteArrayOutputStream line = new ByteArrayOutputStream();
    line.write(buffer, start, limit - start);
    for (boolean whole = false; !whole && fill(); ) {
      whole = passNewline();
      line.write(buffer, 0, whole ? position - 1 : position);
    }
    return line.toByteArray();
  }

  /** Moves past the next newline in the buffer, or else to its end and reports false. */
  private boolean passNewline() {
    for (int i = position; i < limit; i++) {
      if (buffer[i] == '\n') {
        position = i + 1;
        return true;
      }
    }
    position = limit;
    return false;
  }

  /** Refills the buffer if it is used up, and reports false at the end of the file. */
  private boolean fill() throws IOException {
    if (position == limit) {
      bufferOffset += limit;
      position = 0;
      limit = Math.max(0, in.read(buffer));
    }
    return position < limit;
  }
}
