"""One report from many results: collection -> charts -> drawings and a page."""
