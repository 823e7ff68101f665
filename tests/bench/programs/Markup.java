import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.StringWriter;
import java.nio.charset.StandardCharsets;
import javax.xml.parsers.DocumentBuilder;
import javax.xml.parsers.DocumentBuilderFactory;
import javax.xml.transform.OutputKeys;
import javax.xml.transform.Transformer;
import javax.xml.transform.TransformerFactory;
import javax.xml.transform.dom.DOMSource;
import javax.xml.transform.stream.StreamResult;

/** Markup THREADS DEPTH: each thread parses and formats XML from that many calls deep. An operation is a document. */
public final class Markup {
    private static final int ORDERS = 20;

    public static void main(String[] args) throws IOException {
        for (int i = 0; i < Integer.parseInt(args[0]); i++) {
            int worker = i;
            Load.start(() -> descend(worker, Integer.parseInt(args[1])));
        }
        Load.serve();
    }

    private static byte[] document() {
        StringBuilder text = new StringBuilder("<orders>");
        for (int id = 0; id < ORDERS; id++) {
            text.append("<order id='%d'><item>nuts &amp; bolts</item><price>%d</price></order>".formatted(id, 7 * id));
        }
        return text.append("</orders>").toString().getBytes(StandardCharsets.UTF_8);
    }

    private static void descend(int worker, int depth) throws Exception {
        if (depth > 1) {
            descend(worker, depth - 1);
            return;
        }
        byte[] document = document();
        DocumentBuilder parser = DocumentBuilderFactory.newInstance().newDocumentBuilder();
        Transformer formatter = TransformerFactory.newInstance().newTransformer();
        formatter.setOutputProperty(OutputKeys.INDENT, "yes");
        while (true) {
            work(parser, formatter, document);
            Load.count(worker, 1);
        }
    }

    private static void work(DocumentBuilder parser, Transformer formatter, byte[] document) throws Exception {
        StringWriter text = new StringWriter();
        formatter.transform(new DOMSource(parser.parse(new ByteArrayInputStream(document))), new StreamResult(text));
        if (text.getBuffer().length() < document.length) {
            throw new IllegalStateException("the document has shrunk");
        }
    }
}
