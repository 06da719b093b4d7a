"""report.html, read as strict XML."""

import base64
import re
import struct
from xml.etree import ElementTree

import numpy as np


class Page:
    def __init__(self, result):
        self.html = (result.out / "report.html").read_text(encoding="utf-8")
        self.root = ElementTree.fromstring(self.html)
        self.figures = {figure.get("id") for figure in self.root.iter("figure")}
        assert not re.search(r"\b(nan|inf)\b", re.sub(r'src="[^"]*"', "", self.html))

    def part(self, name):
        return self.root.find(f".//*[@id='{name}']")

    def text(self, name):
        return "".join(self.part(name).itertext())

    def rows(self, name):
        return [["".join(cell.itertext()) for cell in row] for row in self.part(name).iter("tr")]

    def dots(self, name):
        """The pixels of the dots, for each colour."""
        paths = self.part(name).iterfind(".//path[@class='dots']")
        return [np.array(re.findall(r"M(\S+) (\S+?)h0", path.get("d")), float) for path in paths]

    def lines(self, name):
        """The pixels of the fitted lines, piece by piece."""
        paths = self.part(name).iterfind(".//path[@class='fitted']")
        pieces = [piece for path in paths for piece in path.get("d").split("M")[1:]]
        return [np.array(re.findall(r"([\d.]+) ([\d.]+)", piece), float) for piece in pieces]

    def images(self):
        """By title, the pixels of each bitmap as red, green and blue, from the top."""
        images = {}
        for image in self.root.iter("img"):
            file = base64.b64decode(image.get("src").removeprefix("data:image/bmp;base64,"), validate=True)
            size, _, start, _, width, height, _, bits = struct.unpack_from("<6I2H", file, 2)
            assert size == len(file)
            rows = np.frombuffer(file, np.uint8, offset=start).reshape(height, -1)[::-1, : width * bits // 8]
            palette = np.frombuffer(file[54:start], np.uint8).reshape(-1, 4)
            pixels = palette[rows] if bits == 8 else rows.reshape(height, width, 3)
            images[image.get("alt")] = pixels[:, :, 2::-1].astype(int)
        return images


def numbers(text):
    return [float(word.replace("−", "-").replace(",", "")) for word in re.findall(r"−?\d[\d,.]*(?:e[-+]\d+)?", text)]
