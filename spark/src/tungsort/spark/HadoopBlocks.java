package tungsort.spark;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.Map;
import net.jpountz.lz4.LZ4Factory;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.CommonConfigurationKeys;
import org.xerial.snappy.Snappy;

/**
 * Reads the format of Hadoop's .lz4 and .snappy files. A file is a series of blocks. A block is the
 * length of its text, and then chunks until they have made that much. A chunk is a length and so
 * many compressed bytes. Lengths are big-endian, of four bytes. There is no checksum. The file may
 * end after any block, and must end after an empty one.
 *
 * <p>Hadoop's own reader takes the end of the file for the end of the text wherever it comes, and
 * trusts every length, so it loses the lines of a cut or damaged file without a word.
 */
final class HadoopBlocks extends DecodedStream {
  /** The first four bytes of formats that share an extension with Hadoop's. */
  private static final Map<Integer, String> OTHER_FORMATS =
      Map.of(0x04224d18, "the lz4 command's format", 0xff060000, "Snappy's framing format", 0x82534e41, "snappy-java's format");

  private interface ChunkCodec {
    /** Decompresses the first bytes of a chunk into text, and returns how many bytes they made. */
    int decompress(byte[] chunk, int length, byte[] text) throws IOException;
  }

  private final InputStream in;
  private final ChunkCodec codec;
  private final String sizeSetting; // of Hadoop's, which bounds a chunk and its text
  private final byte[] chunk;
  private boolean started;
  private int missing; // bytes of the block's text that later chunks must make

  static InputStream lz4(InputStream in, Configuration conf) {
    String setting = CommonConfigurationKeys.IO_COMPRESSION_CODEC_LZ4_BUFFERSIZE_KEY;
    int size = conf.getInt(setting, CommonConfigurationKeys.IO_COMPRESSION_CODEC_LZ4_BUFFERSIZE_DEFAULT);
    return new HadoopBlocks(in, setting, size, (chunk, length, text) ->
        LZ4Factory.fastestInstance().safeDecompressor().decompress(chunk, 0, length, text, 0));
  }

  static InputStream snappy(InputStream in, Configuration conf) {
    String setting = CommonConfigurationKeys.IO_COMPRESSION_CODEC_SNAPPY_BUFFERSIZE_KEY;
    int size = conf.getInt(setting, CommonConfigurationKeys.IO_COMPRESSION_CODEC_SNAPPY_BUFFERSIZE_DEFAULT);
    return new HadoopBlocks(in, setting, size, (chunk, length, text) -> {
      // Snappy writes as much as the chunk says, whatever the size of the array.
      if (Integer.toUnsignedLong(Snappy.uncompressedLength(chunk, 0, length)) > text.length) {
        throw oversized(setting);
      }
      return Snappy.uncompress(chunk, 0, length, text, 0);
    });
  }

  private HadoopBlocks(InputStream in, String sizeSetting, int size, ChunkCodec codec) {
    super(ByteBuffer.allocate(size));
    this.in = in;
    this.codec = codec;
    this.sizeSetting = sizeSetting;
    chunk = new byte[size];
  }

  @Override
  boolean decode() throws IOException {
    if (missing == 0 && !startBlock()) {
      return false;
    }
    readChunk();
    return true;
  }

  @Override
  public void close() throws IOException {
    in.close();
  }

  /** Reads a block's length, and reports false if the file has no more text. */
  private boolean startBlock() throws IOException {
    byte[] header = in.readNBytes(Integer.BYTES);
    if (header.length == 0) {
      return false;
    }
    missing = length(header);
    if (!started && OTHER_FORMATS.containsKey(missing)) {
      throw new IOException("it is in " + OTHER_FORMATS.get(missing) + ", and Hadoop reads only its own block format");
    }
    started = true;
    if (missing < 0) {
      throw new IOException("a block has a negative length");
    }
    if (missing == 0 && in.read() >= 0) {
      throw new IOException("bytes follow the empty block that ends it, so it is damaged, or several files joined");
    }
    return missing > 0;
  }

  private void readChunk() throws IOException {
    int length = length(in.readNBytes(Integer.BYTES));
    if (Integer.toUnsignedLong(length) > chunk.length) {
      throw oversized(sizeSetting);
    }
    if (in.readNBytes(chunk, 0, length) < length) {
      throw cutShort();
    }
    int made = codec.decompress(chunk, length, text.array());
    if (made > missing) {
      throw new IOException("a block has more text than its header says");
    }
    missing -= made;
    text.position(made);
  }

  private static int length(byte[] bytes) throws IOException {
    if (bytes.length < Integer.BYTES) {
      throw cutShort();
    }
    return ByteBuffer.wrap(bytes).getInt();
  }

  private static IOException cutShort() {
    return new IOException("it ends inside a compressed block");
  }

  private static IOException oversized(String setting) {
    return new IOException("it is damaged, in another format, or was written with a larger " + setting);
  }
}
