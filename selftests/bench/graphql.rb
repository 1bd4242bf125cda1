# SPDX-License-Identifier: GPL-2.0-only OR MIT
# frozen_string_literal: true

# The timed work is some 500 million instructions of queries to Debian's graphql gem.

# It is plain Ruby, so any Ruby can load it from there. It takes ostruct for granted.
$LOAD_PATH.concat(Dir["/usr/share/rubygems-integration/all/gems/graphql-*/lib"])
require "ostruct"
require "graphql"
require_relative "timed"

Author = Struct.new(:id, :name, :books)
Book = Struct.new(:id, :title, :price, :tags, :author)

AUTHORS = Array.new(10) do |a|
  Author.new(a, "Author #{a}").tap do |author|
    author.books = Array.new(5) do |b|
      Book.new((a * 5) + b, "Volume #{b} of #{a}", 4.5 + b, %w[new used], author)
    end
  end
end

resolvers = { "Query" => { "authors" => ->(_, args, _) { AUTHORS.first(args[:first]) } } }
SCHEMA = GraphQL::Schema.from_definition(<<~SCHEMA, default_resolve: resolvers)
  type Query { authors(first: Int!): [Author!]! }
  type Author { id: ID!, name: String!, books: [Book!]! }
  type Book { id: ID!, title: String!, price: Float!, tags: [String!]!, author: Author! }
SCHEMA
QUERY = <<~QUERY
  query Shelf($n: Int!) { authors(first: $n) { id name books { ...Card author { name } } } }
  fragment Card on Book { id title price tags }
QUERY

def query = SCHEMA.execute(QUERY, variables: { "n" => 10 }).to_h.fetch("data").fetch("authors")

3.times { query }
Timed.serve(rounds: 11) { query }
