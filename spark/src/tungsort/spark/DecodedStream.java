package tungsort.spark;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;

/** The text of a compressed file, which a subclass decodes a buffer at a time. */
abstract class DecodedStream extends InputStream {
  final ByteBuffer text;

  DecodedStream(ByteBuffer text) {
    this.text = text.limit(0);
  }

  /** Puts the next of the text, which may be none, in the cleared buffer. At the end it reports false. */
  abstract boolean decode() throws IOException;

  @Override
  public int read() throws IOException {
    return fill() ? text.get() & 0xff : -1;
  }

  @Override
  public int read(byte[] bytes, int offset, int length) throws IOException {
    if (length > 0 && !fill()) {
      return -1;
    }
    int n = Math.min(length, text.remaining());
    text.get(bytes, offset, n);
    return n;
  }

  private boolean fill() throws IOException {
    boolean more = true;
    while (more && !text.hasRemaining()) {
      text.clear();
      more = decode();
      text.flip();
    }
    return more;
  }
}
