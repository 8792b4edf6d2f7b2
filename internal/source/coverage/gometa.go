package coverage

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"

	"github.com/mcp-shakedown/shakedown/extend"
)

// goPackage holds, for each function, the block of each counter.
type goPackage [][]extend.Block

// The layout of version 1 of Go's coverage meta-data file.
const (
	metaPrefix        = "\x00cvm\x01\x00\x00\x00"
	packageCountAt    = 16
	fileHeaderSize    = 56
	functionCountAt   = 40
	packageHeaderSize = 44
)

var errGoMeta = errors.New("the server's coverage data is damaged, or in a format newer than this Shakedown")

// cursor reads numbers, and gives zeros once it has run off the data.
type cursor struct {
	data   []byte
	at     uint64
	failed bool
}

func (c *cursor) take(size uint64) []byte {
	if c.failed = c.failed || c.at > uint64(len(c.data)) || size > uint64(len(c.data))-c.at; c.failed {
		return make([]byte, 8)
	}
	c.at += size
	return c.data[c.at-size : c.at]
}

func (c *cursor) fixed(at, size uint64) uint64 {
	c.at = at
	return binary.LittleEndian.Uint64(append(bytes.Clone(c.take(size)), 0, 0, 0, 0))
}

func (c *cursor) varint() uint64 {
	value, size := binary.Uvarint(c.data[min(c.at, uint64(len(c.data))):])
	c.at, c.failed = c.at+uint64(max(0, size)), c.failed || size <= 0
	return value
}

func readGoMeta(path string) (packages []goPackage, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	c := &cursor{data: data, failed: !bytes.HasPrefix(data, []byte(metaPrefix))}
	for i, count := uint64(0), c.fixed(packageCountAt, 8); i < count && !c.failed; i++ {
		packages = append(packages, c.goPackage(c.fixed(fileHeaderSize+8*i, 8)))
	}
	if c.failed {
		return nil, errGoMeta
	}
	return packages, nil
}

func (c *cursor) goPackage(start uint64) (functions goPackage) {
	count := c.fixed(start+functionCountAt, 4)
	c.at = start + packageHeaderSize + 4*count
	var texts []string
	for left := c.varint(); left > 0 && !c.failed; left-- {
		texts = append(texts, string(c.take(c.varint())))
	}
	for i := uint64(0); i < count && !c.failed; i++ {
		c.at = start + c.fixed(start+packageHeaderSize+4*i, 4)
		units, _, file := c.varint(), c.varint(), c.varint()
		c.failed = c.failed || file >= uint64(len(texts))
		var blocks []extend.Block
		for ; units > 0 && !c.failed; units-- {
			firstLine, firstColumn, lastLine, _, _ := c.varint(), c.varint(), c.varint(), c.varint(), c.varint()
			blocks = append(blocks, extend.Block{File: texts[file], FirstLine: int(firstLine), LastLine: int(lastLine), ID: int64(firstColumn)})
		}
		functions = append(functions, blocks)
	}
	return functions
}
