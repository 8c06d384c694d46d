"""Chat models, search engines, web pages and local files. Importing this package loads no SDK."""
