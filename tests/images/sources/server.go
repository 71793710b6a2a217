// SPDX-License-Identifier: BSD-3-Clause
// A web server with one page of 1 KB.
package main

import (
	"log"
	"net/http"
)

func main() {
	page := make([]byte, 1024)
	http.HandleFunc("/", func(out http.ResponseWriter, _ *http.Request) { out.Write(page) })
	log.Fatal(http.ListenAndServe(":8080", nil))
}
