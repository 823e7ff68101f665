/* C++ names for probes to find, in a library that can be unloaded. */
namespace shop
{

struct Cart {
    static int total(int items);
    static int add(int item);
    static int add(double weight);
};

int Cart::total(int items)
{
    return items * 2;
}

int Cart::add(int item)
{
    return item + 1;
}

int Cart::add(double weight)
{
    return static_cast<int>(weight) + 2;
}

} // namespace shop
