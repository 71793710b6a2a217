// SPDX-License-Identifier: BSD-3-Clause
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;

/** A web server with one page of 1 KB. */
public class Server {
    public static void main(String[] arguments) throws IOException {
        byte[] page = new byte[1024];
        HttpServer server = HttpServer.create(new InetSocketAddress(8080), 0);
        server.createContext("/", exchange -> {
            exchange.sendResponseHeaders(200, page.length);
            exchange.getResponseBody().write(page);
            exchange.close();
        });
        server.start();
    }
}
