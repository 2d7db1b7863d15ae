package tungsort.spark;

import com.github.luben.zstd.ZstdDecompressCtx;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import org.apache.spark.storage.StorageUtils;

/**
 * Reads a zstd file, which is one or more whole frames. Spark's own reader accepts a file of no
 * bytes, and a last frame that is cut short if it starts in the buffer where the one before ends.
 */
final class ZstdFrames extends DecodedStream {
  private static final int BUFFER = 128 << 10; // the largest block

  private final InputStream in;
  private final ZstdDecompressCtx decoder = new ZstdDecompressCtx();
  private final byte[] read = new byte[BUFFER];
  private final ByteBuffer compressed = ByteBuffer.allocateDirect(BUFFER).limit(0);
  private boolean frameEnded;
  private boolean holdsText; // the decoder may have text that did not fit

  ZstdFrames(InputStream in) {
    super(ByteBuffer.allocateDirect(BUFFER));
    this.in = in;
  }

  @Override
  boolean decode() throws IOException {
    if (!compressed.hasRemaining() && !holdsText) {
      int n = in.readNBytes(read, 0, read.length);
      if (n == 0 && !frameEnded) {
        throw new IOException("it ends before the end of a frame");
      }
      if (n == 0) {
        return false;
      }
      compressed.clear().put(read, 0, n).flip();
    }
    frameEnded = decoder.decompressDirectByteBufferStream(text, compressed);
    holdsText = !frameEnded && !text.hasRemaining();
    return true;
  }

  /** Frees the buffers now: they are off the heap, and a task may read thousands of files. */
  @Override
  public void close() throws IOException {
    decoder.close();
    StorageUtils.dispose(compressed.limit(0));
    StorageUtils.dispose(text.limit(0));
    in.close();
  }
}
